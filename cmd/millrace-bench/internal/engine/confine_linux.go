package engine

import (
	"context"
	"runtime"

	"golang.org/x/sys/unix"
)

// Confined runs a task on no more CPUs than it has workers, so that collectors and helper threads get none of their own.
func Confined(ctx context.Context, e Engine, t Task) (Result, error) {
	// A process inherits the CPUs of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return Result{}, err
	}
	chosen := allowed
	for cpu := 0; chosen.Count() > t.Workers; cpu++ {
		chosen.Clear(cpu)
	}
	if err := unix.SchedSetaffinity(0, &chosen); err != nil {
		return Result{}, err
	}
	defer func() { _ = unix.SchedSetaffinity(0, &allowed) }()
	return e.Run(ctx, t)
}
