//go:build !unix

package datadir

import "io/fs"

func inodeOf(fs.FileInfo) uint64 { return 0 }
