// Package toolchain finds the compilers that are installed on this machine, and
// runs them on text that is not trusted.
//
// A compiler runs in a Workspace with an environment of its own, and with limits on
// time, memory and output. Where the kernel has Landlock, it can read only that
// directory, its installation and the system's shared libraries, and can connect to
// nothing. Not every system can promise that, so each language must also keep a
// body from naming a file or a host.
package toolchain

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// askTimeout bounds a question to a compiler about itself.
const askTimeout = 30 * time.Second

// Compiler is a program, with what it needs from outside of its Workspace.
type Compiler struct {
	// Path is absolute.
	Path string
	// Reads are the directories and files of its installation, which it may read and run.
	Reads []string
	// Writes are directories that it may change, such as a cache. They exist.
	Writes []string
	// Env is its environment, as NAME=value, apart from a home and a temporary directory in the Workspace.
	Env []string
	// Timeout is for one run. Zero stands for a minute.
	Timeout time.Duration
	// Unconfined keeps the kernel out of it, as on a system that cannot confine. It lets a language test its own checks.
	Unconfined bool
}

// Candidates returns the absolute paths of the programs worth trying, best first. If the environment
// variable is set, it names the only one. Otherwise they are those of names that exist: each is a path, or is looked up on PATH.
func Candidates(variable string, names ...string) []string {
	if chosen := os.Getenv(variable); chosen != "" {
		names = []string{chosen}
	}
	var found []string
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if path, err = filepath.Abs(path); err == nil && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// CachePath returns a place within Millrace's part of the user's cache, or "" if the user has no cache.
func CachePath(parts ...string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(append([]string{cache, "millrace"}, parts...)...)
}

// Ask runs a program to learn about it, such as its version or its root, and returns its trimmed output.
// The program is not confined, and has the user's environment with env added, as a version
// manager's proxy needs. So no part of a definition may be among the arguments.
func Ask(ctx context.Context, env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	// A project's file in the working directory must not choose the toolchain.
	cmd.Dir = filepath.VolumeName(program) + string(filepath.Separator)
	cmd.Env = append(os.Environ(), env...)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return strings.TrimSpace(string(output)), nil
}
