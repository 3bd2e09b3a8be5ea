package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// AnswerFile is the name of the answer in the directory of a run.
const AnswerFile = "answer.csv"

// execute runs cmd to its end. If it fails, the error has its standard error.
func execute(cmd *exec.Cmd) (Usage, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	// A killed runner's JVM holds the pipes open until it notices.
	cmd.WaitDelay = 5 * time.Second
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return Usage{}, fmt.Errorf("%w\n%s", err, strings.TrimSpace(stderr.String()))
	}
	wall, state := time.Since(start), cmd.ProcessState
	return Usage{wall, state.UserTime() + state.SystemTime(), peakBytes(state)}, nil
}

// wholeProcess returns a runner that starts the program anew for each run and
// takes its standard output as the answer.
func wholeProcess(ctx context.Context, program string, args ...string) runner {
	return func(_ string, outputs []string) ([]Usage, error) {
		usages := make([]Usage, len(outputs))
		for i, output := range outputs {
			stdout, err := os.Create(filepath.Join(output, AnswerFile))
			if err != nil {
				return nil, err
			}
			cmd := exec.CommandContext(ctx, program, args...)
			cmd.Stdout = stdout
			usages[i], err = execute(cmd)
			if err := errors.Join(err, stdout.Close()); err != nil {
				return nil, err
			}
		}
		return usages, nil
	}
}
