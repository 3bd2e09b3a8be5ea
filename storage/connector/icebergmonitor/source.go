// Package icebergmonitor is a source of what is committed to an Iceberg table.
//
// One reader polls the table's main branch, and merges all commits since its last poll
// into one row, counted from the files that they added. Commits that only rewrite files
// are left out, so that upkeep never triggers itself. A position is the last snapshot seen.
package icebergmonitor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
)

// Name is the value of the option "connector" that selects this one.
const Name = "iceberg_monitor"

const defaultPollInterval = 10 * time.Second

// Source is a monitor. One with only its Table set has all of Columns, and counts every writer's commits from the first.
type Source struct {
	Table lake.Ref
	// PollInterval is 0 for the default.
	PollInterval time.Duration
	// Sink, unless it is empty, limits the monitor to the commits of the sink with this
	// connector.SinkRequest.Lineage. The table then need not exist yet.
	Sink string

	maxReadBack    int // 0 is no limit
	startsAtLatest bool
	declared       []types.Field
}

// New returns the monitor that a definition describes.
func New(d connector.Definition) (connector.Source, error) {
	ref, err := lake.NewRef(d.Options)
	if err != nil {
		return nil, err
	}
	for _, field := range d.Columns {
		if !slices.Contains(columnNames[:], field.Name) {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "an Iceberg monitor has no column %q", field.Name).
				WithHint("Its columns are %s.", strings.Join(columnNames[:], ", "))
		} else if field.Type.Category() != types.BigInt.Category() {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %q of an Iceberg monitor is %s, and cannot be read as %s", field.Name, types.BigInt, field.Type)
		}
	}
	return &Source{
		Table: ref, declared: d.Columns,
		PollInterval:   d.Options.Duration("poll_interval", defaultPollInterval),
		maxReadBack:    options.Get(d.Options, "max_read_back", 0, options.Between(1, math.MaxInt32)),
		startsAtLatest: d.Options.Choice("start", "earliest", "earliest", "latest") == "latest",
	}, nil
}

func (s *Source) interval() time.Duration { return cmp.Or(s.PollInterval, defaultPollInterval) }

// Describe implements connector.Source.
func (s *Source) Describe() string {
	return fmt.Sprintf("commits to %s, polled every %s", s.Table.Describe(), s.interval())
}

// Ends implements connector.Ending: a table can always have another commit.
func (*Source) Ends() bool { return false }

// CheckReplay implements connector.Replayer.
func (s *Source) CheckReplay(ctx context.Context, positions map[string][]byte) error {
	at, err := decodePosition(positions[partition])
	if err != nil || at.First == 0 {
		return err
	}
	connected, err := s.Table.Connect(ctx, lake.Reading)
	if err != nil {
		return err
	}
	defer connected.Close()
	current, err := connected.Load(ctx)
	if err != nil {
		return err
	}
	meta := current.Metadata()
	if at.HasGap || lake.HistoryAfter(meta, table.MainBranch, at.Position).Break != lake.Unbroken ||
		!table.IsAncestorOf(at.Snapshot, at.First, meta.SnapshotByID) {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "Iceberg table %s no longer has all the commits that were counted, from snapshot %d on", s.Table.Name(), at.First)
	}
	return nil
}
