//go:build !linux

package vector

import "unsafe"

func preferHugePages(unsafe.Pointer, int) {}
