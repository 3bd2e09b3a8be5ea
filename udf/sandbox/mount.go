package sandbox

import (
	"io/fs"
	"path"

	"github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	stat "github.com/tetratelabs/wazero/sys"
)

// readOnly is wazero's adapter of an fs.FS, which knows of links too.
type readOnly struct{ sysfs.AdaptFS }

// OpenFile refuses to open a file for writing, where wazero would let the first write fail.
func (r *readOnly) OpenFile(name string, flag sys.Oflag, perm fs.FileMode) (sys.File, sys.Errno) {
	if flag&(sys.O_WRONLY|sys.O_RDWR|sys.O_CREAT|sys.O_TRUNC) != 0 {
		return nil, sys.EROFS
	}
	return r.AdaptFS.OpenFile(name, flag, perm)
}

func (r *readOnly) Lstat(name string) (stat.Stat_t, sys.Errno) {
	info, err := fs.Lstat(r.FS, relative(name))
	if err != nil {
		return stat.Stat_t{}, sys.UnwrapOSError(err)
	}
	return stat.NewStat_t(info), 0
}

func (r *readOnly) Readlink(name string) (string, sys.Errno) {
	target, err := fs.ReadLink(r.FS, relative(name))
	return target, sys.UnwrapOSError(err)
}

// relative returns a name as an fs.FS takes it. wazero's may start and end with a slash.
func relative(name string) string { return path.Join(".", name) }
