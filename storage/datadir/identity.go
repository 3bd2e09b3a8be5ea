package datadir

import "fmt"

// Identity tells the directory from any copy of it, however that was made, and stays the same across restarts.
func (d *Dir) Identity() (string, error) {
	info, err := d.files.Stat(d.path)
	if err != nil {
		return "", unusable(err)
	}
	// The number of the device is left out, since it may change when the machine restarts.
	return fmt.Sprint(inodeOf(info), ":", resolve(d.path)), nil
}
