package toolchain

import (
	"os"
	"os/exec"
	"runtime"

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// systemPaths are what a dynamically linked program needs in order to start.
var systemPaths = []string{
	shell, "/etc/ld.so.cache", "/dev/urandom",
	"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store", "/gnu/store",
}

// Confines reports whether the kernel keeps compilers from files and the network.
func Confines() bool { return landlockVersion() > 0 }

func landlockVersion() int {
	version, err := kernel.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

// runConfined runs cmd from a thread that has confined itself, which a child inherits.
// The thread is never unlocked, so it ends with its goroutine and runs nothing else.
// The kernel kills the child when that thread ends, so a compiler does not outlive this process.
func runConfined(cmd *exec.Cmd, reads, writes []string) error {
	ruleset, flags, err := landlock.V10.BestEffort().NewRulesetFD(rules(reads, writes)...)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	cmd.SysProcAttr.Pdeathsig = unix.SIGKILL
	ended := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if err == nil {
			err = kernel.LandlockRestrictSelf(ruleset, flags)
		}
		if err == nil {
			err = cmd.Run()
		}
		ended <- err
	}()
	return <-ended
}

func rules(reads, writes []string) []landlock.Rule {
	writable := landlock.RWDirs(writes...)
	// The first version has no right to move files between directories, and asking for it would turn every rule off.
	if landlockVersion() > 1 {
		writable = writable.WithRefer()
	}
	all := []landlock.Rule{writable, landlock.RWFiles(os.DevNull)}
	for _, path := range append(reads, systemPaths...) {
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir():
			all = append(all, landlock.RODirs(path))
		default:
			all = append(all, landlock.ROFiles(path))
		}
	}
	return all
}
