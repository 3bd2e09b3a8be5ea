//go:build !unix

package sandbox

import (
	"io"
	"os"
)

// reserve leaves memory to grow in Go's heap.
func reserve(uint64) ([]byte, error) { return []byte{}, nil }

func unreserve([]byte) error { return nil }

func overlay(memory []byte, file *os.File, offset int64) error {
	_, err := file.ReadAt(memory, offset)
	return err
}

func viewFile(file *os.File, use func(content []byte) error) error {
	content, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	return use(content)
}
