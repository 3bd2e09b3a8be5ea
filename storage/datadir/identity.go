package datadir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/millrace-sql/millrace/storage/disk"
)

// Identity tells the directory from any copy of it, however that was made, and stays the same across restarts.
func (d *Dir) Identity() (string, error) {
	info, err := d.files.Stat(d.path)
	if err != nil {
		return "", unusable(err)
	}
	// The number of the device is left out, since it may change when the machine restarts.
	return fmt.Sprint(inodeOf(info), ":", resolve(d.path)), nil
}

// UniqueIdentity is Identity for where other machines are met too, on which a directory may have the same path and inode.
func (d *Dir) UniqueIdentity() (string, error) {
	id, err := disk.ReadFile(d.files, d.join(idName))
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text())
		err = disk.WriteFile(d.files, d.join(idName), id, 0o600)
	}
	if err != nil {
		return "", unusable(err)
	}
	identity, err := d.Identity()
	return string(id) + identity, err
}
