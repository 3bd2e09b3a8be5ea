package sandbox

import (
	"bytes"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sysfs"
)

const (
	maxLineBytes = 4096
	// randomPiece is how much randomness is made between two checks of the limits.
	randomPiece = 64 << 10
)

// withWASI grants a clock, randomness, a log, and what granted lists. wazero grants nothing else by default.
func (in *Instance) withWASI(config wazero.ModuleConfig, granted Config) wazero.ModuleConfig {
	files := wazero.NewFSConfig()
	for _, path := range slices.Sorted(maps.Keys(granted.Mounts)) {
		files = files.(sysfs.FSConfig).WithSysFSMount(&readOnly{sysfs.AdaptFS{FS: granted.Mounts[path]}}, path)
	}
	for _, name := range slices.Sorted(maps.Keys(granted.Env)) {
		config = config.WithEnv(name, granted.Env[name])
	}
	streams := streams{in}
	return config.WithFSConfig(files).WithSysWalltime().WithSysNanotime().WithNanosleep(in.sleep).
		WithRandSource(streams).WithStdout(streams).WithStderr(streams)
}

// streams is the guest's source of randomness and its output.
type streams struct{ instance *Instance }

func (s streams) Read(p []byte) (int, error) {
	s.instance.enforceLimitsIfDue()
	return rand.Read(p[:min(len(p), randomPiece)])
}

func (s streams) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		s.instance.enforceLimitsIfDue()
		s.instance.output.write(line)
	}
	return len(p), nil
}

// output passes lines to a log, cutting long ones.
type output struct {
	log     func(line string)
	pending []byte
}

// write takes a line, or a part of one.
func (o *output) write(text []byte) {
	text, complete := bytes.CutSuffix(text, []byte("\n"))
	o.pending = append(o.pending, text[:min(len(text), maxLineBytes-len(o.pending))]...)
	if complete {
		o.emit()
	}
}

func (o *output) flush() {
	if len(o.pending) > 0 {
		o.emit()
	}
}

func (o *output) emit() {
	line := o.pending
	o.pending = o.pending[:0]
	if o.log != nil {
		o.log(strings.ToValidUTF8(string(line), "\uFFFD"))
	}
}
