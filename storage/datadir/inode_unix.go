//go:build unix

package datadir

import (
	"io/fs"
	"syscall"
)

// inodeOf returns 0 on a file system that has no inodes.
func inodeOf(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
