// Package filesink writes rows to files in a local directory, or in a bucket by way of one, each row once.
//
// A file is named part-STAMP-OWNER.EXT. Stamps rise, so names sort in the order
// written, and the owner keeps them apart from anyone else's. Until it is published
// the file is staged as .part-STAMP-OWNER.EXT.tmp, at the top of the directory, and
// grows across checkpoints. A checkpoint syncs the staged files and records their
// sizes. Those that are complete are renamed after it, into their partition.
//
// Recovery cuts each recorded file back to its size, adds the trailer that the checkpoint
// has for it, and publishes it. It removes the owner's other staged files. Nothing
// else is ever changed or removed.
//
// A reader may take a published file away, so its absence proves nothing. Renames are
// therefore bracketed: before them comes a receipt, the empty file .part-STAMP-OWNER.done.tmp,
// and after them the checkpoint is amended to leave those files out, and the receipt goes.
// A file that a checkpoint names, and that is missing without a receipt, has been lost.
//
// The state in a checkpoint is one JSON object, with the fields of type manifest.
package filesink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/format"
)

const (
	defaultRollSize = 128 << 20
	// defaultRollSpacing is the least time between two rolls by the clock, unless roll_interval is set.
	defaultRollSpacing = 10 * time.Second
	// The umask decides who reads the output.
	directoryMode, fileMode = 0o777, 0o666
)

type sink struct {
	dir          string // absolute
	output       format.Output
	partitionBy  partitioning
	rollSize     int64
	rollInterval time.Duration // zero unless it is set
}

// New returns the sink that opts define, for rows of the given columns. The caller checks opts.Err afterwards.
func New(columns []types.Field, opts *options.Set) (connector.Sink, error) {
	path := opts.String("path", "")
	if path == "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `a file sink needs the option "path"`).
			WithHint("It names a directory, such as path = 'out/orders'.")
	}
	output, err := format.NewOutput(columns, opts, filepath.Base(path))
	if err != nil {
		return nil, err
	}
	s := &sink{
		output:       output,
		partitionBy:  options.Get(opts, "partition_by", nil, func(list string) (partitioning, error) { return parsePartitioning(list, columns) }),
		rollSize:     options.Get(opts, "roll_size", defaultRollSize, parseRollSize),
		rollInterval: opts.Duration("roll_interval", 0),
	}
	if s.dir, err = file.AbsolutePath(path); err != nil {
		return nil, err
	}
	remote, err := file.NewRemote(path, opts)
	if remote != nil {
		return bucketSink{s, remote}, err
	}
	return s, err
}

func parseRollSize(text string) (int64, error) {
	size, err := options.ParseSize(text)
	if err == nil && (size == 0 || size > math.MaxInt64) {
		err = errors.New("expected a positive size, such as '128MB'")
	}
	return int64(size), err
}

func (s *sink) Describe() string {
	text := fmt.Sprintf("file %q, format %s", s.dir, s.output.Name)
	if len(s.partitionBy) > 0 {
		text += ", partitioned by " + s.partitionBy.String()
	}
	return text
}

// Feeds implements connector.Feeder.
func (s *sink) Feeds(path string) bool {
	var levels []string
	for _, key := range s.partitionBy {
		levels = append(levels, key.prefix)
	}
	return file.Reads(path, s.dir, levels, file.SinkName(time.Now().UnixMicro(), "0", s.output.Extension))
}

func (s *sink) Open(_ context.Context, request connector.SinkRequest) (connector.Writer, error) {
	last, err := decodeManifest(request.State)
	if err != nil {
		return nil, err
	}
	// A directory that has been written to is not made again: it may be on a volume that is not mounted yet.
	if err = checkDirectory(request.Files, s.dir); last.Dir != s.dir && (err == nil || isAbsent(err)) {
		err = writeError(s.dir, disk.MkdirAll(request.Files, s.dir, directoryMode))
	}
	if err != nil {
		return nil, err
	}
	return &writer{sink: s, request: request, stamp: last.Stamp, open: map[string]*part{}}, nil
}

func checkDirectory(files disk.FS, dir string) error {
	info, err := files.Stat(dir)
	if err == nil && !info.IsDir() {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a directory", dir).
			WithHint("The path of a sink is a directory, in which it names its own files.")
	}
	return writeError(dir, err)
}

// writeError describes a failure of the file system, unless err is nil or is described already.
func writeError(dir string, err error) error {
	if _, described := errors.AsType[*sqlerr.Error](err); err == nil || described {
		return err
	}
	failure := sqlerr.From(disk.Error(err, "could not write to directory %q", dir))
	if errors.Is(err, fs.ErrNotExist) {
		return failure.WithHint("The sink goes on by itself once the directory is there.")
	}
	return failure
}
