// Package icebergsink writes a job's rows to an Iceberg table, exactly once.
//
// The rows between two checkpoints are a stage. At the checkpoint its Parquet files are closed, and
// their list is the state. Publishing commits them to the table together with the stage's ticket,
// by which recovery knows whether that has happened. With a key, a stage has the last row of each
// key, and an equality delete that removes the key's rows from all earlier commits.
package icebergsink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/columns"
)

const (
	defaultInterval          = time.Minute
	minInterval, maxInterval = time.Millisecond, 24 * time.Hour
)

// Sink is the definition of an Iceberg sink.
type Sink struct {
	ref         lake.Ref
	columns     []types.Field
	key         []int
	partitionBy []partitionTerm
	// rounded has the inexact columns, but for those of the key, where two values must not become one.
	rounded []int
	// interval is zero unless it is set.
	interval time.Duration
	// bufferBytes is the size of the rows that are gathered before they are sorted into files.
	bufferBytes int
}

// New reads the options of a sink.
func New(d connector.Definition) (connector.Sink, error) {
	ref, err := lake.NewRef(d.Options)
	s := &Sink{ref: ref, columns: d.Columns, key: d.Key, interval: d.Options.Duration("commit_interval", 0), bufferBytes: 32 << 20}
	s.rounded = slices.DeleteFunc(slices.Clone(d.Inexact), func(i int) bool { return slices.Contains(d.Key, i) })
	s.partitionBy = options.Get(d.Options, "partition_by", nil, func(list string) ([]partitionTerm, error) { return parsePartitionBy(list, d.Columns) })
	switch format := d.Options.String("format", "parquet"); {
	case err != nil:
		return nil, err
	case !strings.EqualFold(format, "parquet"):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "an iceberg sink writes Parquet, and not the format %q", format)
	case s.interval != 0 && (s.interval < minInterval || s.interval > maxInterval):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "commit_interval must be between 1 millisecond and 1 day")
	}
	for _, i := range s.key {
		if t := s.columns[i].Type; t.IsFloat() || t.IsNested() || t.Kind == types.KindJSONB {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "column %q of type %s cannot be in the key of an Iceberg table", s.columns[i].Name, t).
				WithHint("Cast it to TEXT or NUMERIC.")
		}
	}
	return s, nil
}

// Ref returns the address of the table.
func (s *Sink) Ref() lake.Ref { return s.ref }

// Describe implements connector.Sink.
func (s *Sink) Describe() string {
	text := s.ref.Describe()
	if len(s.partitionBy) > 0 {
		terms := make([]string, len(s.partitionBy))
		for i, term := range s.partitionBy {
			terms[i] = describeTerm(term.transform, s.columns[term.column].Name)
		}
		text += ", partitioned by " + strings.Join(terms, ", ")
	}
	if len(s.key) > 0 {
		names := make([]string, len(s.key))
		for i, column := range s.key {
			names[i] = s.columns[column].Name
		}
		text += ", upserts by " + strings.Join(names, ", ")
	}
	return text
}

// Rounded implements connector.Rounder.
func (s *Sink) Rounded() []int { return s.rounded }

// Upserts implements connector.Upserter.
func (*Sink) Upserts() {}

// Probeable implements that interface.
func (*Sink) Probeable() {}

// Interval implements connector.Periodic.
func (s *Sink) Interval(ofJob time.Duration) time.Duration {
	return cmp.Or(s.interval, ofJob, defaultInterval)
}

// Open implements connector.Sink. It creates the table if there is none.
func (s *Sink) Open(ctx context.Context, request connector.SinkRequest) (_ connector.Writer, err error) {
	connection, err := s.ref.Connect(ctx, lake.Writing)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			connection.Close()
		}
	}()
	defer sqlerr.Recover(&err)
	current, err := connection.Load(ctx)
	if errors.Is(err, catalog.ErrNoSuchTable) {
		current, err = s.create(ctx, connection)
	}
	if err != nil {
		return nil, connection.Explain(err)
	}
	to := destination{s, connection, request}
	shape, err := to.layoutOf(current)
	if err != nil {
		return nil, err
	}
	if err := s.checkPartitioning(current, shape.rows.records); err != nil {
		return nil, err
	}
	return newWriter(ctx, to, current, shape), nil
}

func (s *Sink) create(ctx context.Context, connection *lake.Table) (*table.Table, error) {
	schema, err := columns.Schema(s.columns)
	if err != nil {
		return nil, err
	}
	spec, err := newSpec(s.partitionBy, schema)
	if err != nil {
		return nil, err
	}
	return connection.Create(ctx, schema, spec, iceberg.Properties{table.PropertyFormatVersion: "2", table.MetadataDeleteAfterCommitEnabledKey: "true"})
}

// checkPartitioning fails if the sink asks for other partitions than the table has.
func (s *Sink) checkPartitioning(t *table.Table, records *columns.Writer) error {
	if len(s.partitionBy) == 0 {
		return nil
	}
	var wanted, actual []string
	for _, term := range s.partitionBy {
		wanted = append(wanted, describeTerm(term.transform, records.Field(term.column).Name))
	}
	spec := t.Spec()
	for _, field := range spec.Fields() {
		if _, isDropped := field.Transform.(iceberg.VoidTransform); !isDropped {
			name, _ := t.Schema().FindColumnName(field.SourceID())
			actual = append(actual, describeTerm(field.Transform, name))
		}
	}
	if want, have := strings.Join(wanted, ", "), strings.Join(actual, ", "); want != have {
		how := "not partitioned"
		if have != "" {
			how = fmt.Sprintf("partitioned by %q", have)
		}
		return sqlerr.New(sqlerr.InvalidParameterValue, "partition_by is %q, but Iceberg table %q is %s", want, s.ref.Name(), how).
			WithHint("Without partition_by, or with an empty one, the sink follows the table.")
	}
	return nil
}

// destination is a sink's table during one run or recovery.
type destination struct {
	*Sink
	table   *lake.Table
	request connector.SinkRequest
}

func writerName(request connector.SinkRequest) string {
	return lake.WriterName(request.Owner, request.Durable)
}
