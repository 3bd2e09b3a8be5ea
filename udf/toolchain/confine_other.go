//go:build !linux

package toolchain

import (
	"errors"
	"os/exec"
)

// Confines reports whether the kernel keeps compilers from files and the network.
func Confines() bool { return false }

func runConfined(*exec.Cmd, []string, []string) error { return errors.ErrUnsupported }
