package upkeep

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/options"
)

const (
	defaultMinInputFiles = 5
	defaultOrphanAge     = 72 * time.Hour

	leastSize, mostSize = 1 << 10, 1 << 40
)

// Settings tune the tasks. What is zero yields to the table's property, and then to the default.
type Settings struct {
	TargetFileSize, MinFileSize, MaxFileSize int64
	MinInputFiles, DeleteFileThreshold       int
	TargetManifestSize                       int64
	MaxSnapshotAge                           time.Duration
	RetainLast                               int
	MinOrphanAge                             time.Duration
}

// NewSettings reads the tasks' options. The set's Err reports a bad one.
func NewSettings(opts *options.Set) Settings {
	positive := options.Between(1, math.MaxInt32)
	s := Settings{
		TargetFileSize:      options.Get(opts, "target_file_size", 0, parseSize),
		MinInputFiles:       options.Get(opts, "min_input_files", 0, positive),
		DeleteFileThreshold: options.Get(opts, "delete_file_threshold", 0, positive),
		TargetManifestSize:  options.Get(opts, "target_manifest_size", 0, parseSize),
		MaxSnapshotAge:      opts.Duration("max_snapshot_age", 0),
		RetainLast:          options.Get(opts, "retain_last", 0, positive),
		MinOrphanAge:        opts.Duration("min_orphan_age", 0),
	}
	s.MinFileSize = options.Get(opts, "min_file_size", 0, func(text string) (int64, error) {
		size, err := parseSize(text)
		if s.TargetFileSize > 0 && size > s.TargetFileSize {
			return 0, errors.New("expected at most target_file_size")
		}
		return size, err
	})
	s.MaxFileSize = options.Get(opts, "max_file_size", 0, func(text string) (int64, error) {
		size, err := parseSize(text)
		if err == nil && size <= max(s.TargetFileSize, s.MinFileSize) {
			return 0, errors.New("expected more than target_file_size and min_file_size")
		}
		return size, err
	})
	return s
}

func parseSize(text string) (int64, error) {
	size, err := options.ParseSize(text)
	if err == nil && (size < leastSize || size > mostSize) {
		return 0, errors.New("expected a size from 1kB to 1TB")
	}
	return int64(size), err
}

// forCompacting fills in what compaction needs. A target that is not stated moves to suit the bounds that are,
// or else a compaction's own files would be compacted again.
func (s Settings) forCompacting(t *table.Table) Settings {
	if s.TargetFileSize == 0 {
		s.TargetFileSize = t.Properties().GetInt64(table.WriteTargetFileSizeBytesKey, table.WriteTargetFileSizeBytesDefault)
		s.TargetFileSize = max(min(s.TargetFileSize, cmp.Or(s.MaxFileSize*5/9, mostSize)), s.MinFileSize, leastSize)
	}
	s.MinFileSize = cmp.Or(s.MinFileSize, s.TargetFileSize*3/4)
	s.MaxFileSize = cmp.Or(s.MaxFileSize, s.TargetFileSize*9/5)
	s.MinInputFiles = cmp.Or(s.MinInputFiles, defaultMinInputFiles)
	s.DeleteFileThreshold = cmp.Or(s.DeleteFileThreshold, 1)
	return s
}

// mayDelete is false for a table that shares its files with another. As in Java, any word but true forbids it.
func mayDelete(t *table.Table) bool {
	return strings.EqualFold(t.Properties().Get(table.GCEnabledKey, "true"), "true")
}
