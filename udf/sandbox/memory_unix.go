//go:build unix

package sandbox

import (
	"errors"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// reserve maps address space outside Go's heap. Only the pages that a guest
// touches take memory, growing copies nothing, and closing gives it all back at once.
func reserve(capacity uint64) ([]byte, error) {
	bytes, err := syscall.Mmap(-1, 0, int(capacity), syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	return bytes[:0], err
}

func unreserve(bytes []byte) error {
	if bytes == nil {
		return nil
	}
	return syscall.Munmap(bytes[:cap(bytes)])
}

// overlay replaces whole pages of reserved memory with those of a file, which are shared until they are written.
func overlay(memory []byte, file *os.File, offset int64) error {
	_, err := unix.MmapPtr(int(file.Fd()), offset, unsafe.Pointer(&memory[0]), uintptr(len(memory)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED)
	return err
}

// viewFile lends the content of a file to use, without copying it.
func viewFile(file *os.File, use func(content []byte) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	content, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return err
	}
	return errors.Join(use(content), syscall.Munmap(content))
}
