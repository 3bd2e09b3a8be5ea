// Package icebergsource reads an Apache Iceberg table: one snapshot, and then perhaps each later commit.
//
// Reading is a series of steps, of which the first is a whole snapshot and the others are commits. A step is
// a list of pieces in a fixed order, and a piece is those rows of one file that are to be added, or deleted
// by their key. So a position is a step, a piece and a row of its file, whatever the filter or the deletes.
//
// The Iceberg library says which files a snapshot has. The engine's own Parquet reader decodes them,
// by field ID and on all workers, and this package applies the delete files.
package icebergsource

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/columns"
)

const (
	defaultPollInterval = time.Second
	// inferredFromOption is settled by inference, as the schemaTag of the schema that gave the columns.
	inferredFromOption = "inferred_from"
)

type source struct {
	ref     lake.Ref
	columns []types.Field
	// key is as in connector.Definition.
	key          []int
	keyed        bool
	inferredFrom string

	// branch, which may be a tag, is read at its head unless snapshotID or asOf is set.
	branch     string
	snapshotID *int64
	asOf       *time.Time

	follows, startsAtEnd bool
	pollInterval         time.Duration

	filter     connector.Condition
	filterText string
}

// New returns the source that the options describe.
func New(d connector.Definition) (connector.Source, error) {
	set := d.Options
	ref, err := lake.NewRef(set)
	s := &source{
		ref: ref, columns: d.Columns, key: d.Key, keyed: d.Keyed,
		branch:       set.String("ref", table.MainBranch),
		snapshotID:   options.Get(set, "snapshot_id", nil, parseSnapshotID),
		asOf:         options.Get(set, "as_of", nil, parseTime),
		follows:      set.Bool("follow", false),
		startsAtEnd:  set.Choice("start", "earliest", "earliest", "latest") == "latest",
		pollInterval: set.Duration("poll_interval", defaultPollInterval),
		inferredFrom: set.Settled(inferredFromOption),
	}
	switch {
	case err != nil:
		return nil, err
	case s.asOf != nil && (s.snapshotID != nil || s.branch != table.MainBranch):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `the option "as_of" cannot be combined with "snapshot_id" or "ref"`)
	case s.startsAtEnd && !s.follows:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "start = 'latest' needs the option follow = true")
	}
	return s, nil
}

func parseSnapshotID(text string) (*int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, errors.New("expected the ID of a snapshot, which is a whole number")
	}
	return &id, nil
}

func parseTime(text string) (*time.Time, error) {
	micros, err := textform.ParseStrict(types.TimestampTZ, text, time.UTC)
	if err != nil || !datetime.IsFinite(micros.Int()) {
		return nil, errors.New("expected a timestamp, such as '2026-03-01 12:00:00+01'")
	}
	return new(datetime.ToTime(micros.Int())), nil
}

func (s *source) Describe() string {
	parts := []string{"iceberg " + s.ref.Describe()}
	if s.branch != table.MainBranch {
		parts = append(parts, "ref "+s.branch)
	}
	if s.snapshotID != nil {
		parts = append(parts, fmt.Sprint("snapshot ", *s.snapshotID))
	}
	if s.asOf != nil {
		parts = append(parts, "as of "+s.asOf.Format(time.RFC3339Nano))
	}
	if s.follows {
		parts = append(parts, "followed")
	}
	if s.filterText != "" {
		parts = append(parts, "files with "+s.filterText)
	}
	return strings.Join(parts, ", ")
}

// Backlog implements that interface.
func (*source) Backlog() {}

// Ends implements connector.Ending.
func (s *source) Ends() bool { return !s.follows }

// Skip implements connector.Skipper.
func (s *source) Skip(unless connector.Condition, text string) connector.Source {
	filtered := *s
	filtered.filter, filtered.filterText = unless, text
	return &filtered
}

// Infer implements connector.Inferrer.
func (s *source) Infer(ctx context.Context, _ int64) (inference connector.Inference, _ error) {
	connection, err := s.ref.Connect(ctx, lake.Reading)
	if err != nil {
		return inference, err
	}
	defer connection.Close()
	loaded, err := connection.Load(ctx)
	if err != nil {
		return inference, err
	}
	_, schema, err := s.choose(loaded.Metadata())
	if err != nil {
		return inference, err
	}
	if inference.Columns, err = columns.Fields(schema.Fields()); err != nil {
		return inference, sqlerr.From(err).WithHint("Declare the other columns, as in CREATE SOURCE name (id BIGINT, ...) WITH (...).")
	}
	inference.Options = map[string]string{inferredFromOption: schemaTag(loaded.Metadata(), schema)}
	return inference, nil
}

// choose returns the snapshot that the options name, which is nil in an empty table, and the schema that it is read with.
func (s *source) choose(meta table.Metadata) (*table.Snapshot, *iceberg.Schema, error) {
	isTag, isKnown := false, s.branch == table.MainBranch
	for name, ref := range meta.Refs() {
		if name == s.branch {
			isTag, isKnown = ref.SnapshotRefType == table.TagRef, true
		}
	}
	var snapshot *table.Snapshot
	switch {
	case !isKnown:
		return nil, nil, sqlerr.New(sqlerr.UndefinedObject, "Iceberg table %s has no branch or tag %q", s.ref.Name(), s.branch)
	case isTag && s.follows:
		return nil, nil, sqlerr.New(sqlerr.WrongObjectType, "%q is a tag of Iceberg table %s, and only a branch can be followed", s.branch, s.ref.Name())
	case s.snapshotID != nil:
		if snapshot = meta.SnapshotByID(*s.snapshotID); snapshot == nil {
			return nil, nil, sqlerr.New(sqlerr.UndefinedObject, "Iceberg table %s has no snapshot %d", s.ref.Name(), *s.snapshotID).WithHint("It may have expired.")
		}
	case s.asOf != nil:
		for entry := range meta.SnapshotLogs() {
			if entry.TimestampMs <= s.asOf.UnixMilli() {
				snapshot = meta.SnapshotByID(entry.SnapshotID)
			}
		}
		if snapshot == nil {
			return nil, nil, sqlerr.New(sqlerr.UndefinedObject, "Iceberg table %s has no snapshot as of %s", s.ref.Name(), s.asOf.Format(time.RFC3339Nano)).
				WithHint("It had no commit by then, or that snapshot has expired.")
		}
	case isTag:
		snapshot = meta.SnapshotByName(s.branch)
	default:
		return meta.SnapshotByName(s.branch), meta.CurrentSchema(), nil
	}
	return snapshot, schemaOf(meta, snapshot), nil
}

// schemaOf returns the schema that a snapshot was written with, as far as that is known.
func schemaOf(meta table.Metadata, snapshot *table.Snapshot) *iceberg.Schema {
	for _, schema := range meta.Schemas() {
		if snapshot != nil && snapshot.SchemaID != nil && schema.ID == *snapshot.SchemaID {
			return schema
		}
	}
	return meta.CurrentSchema()
}

// schemaTag names a schema among those of all tables. It is stored.
func schemaTag(meta table.Metadata, schema *iceberg.Schema) string {
	return fmt.Sprintf("%s/%d", meta.TableUUID(), schema.ID)
}

// taggedSchema returns nil if the table has no schema with the tag.
func taggedSchema(meta table.Metadata, tag string) *iceberg.Schema {
	for _, schema := range meta.Schemas() {
		if schemaTag(meta, schema) == tag {
			return schema
		}
	}
	return nil
}
