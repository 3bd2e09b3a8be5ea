// Package format decodes streams of JSON, CSV and plain text into columns.
// It knows nothing of where the bytes come from.
//
// Format.Begin reads the head of a stream and gives its Layout. Layout.Cut then
// splits the rest into blocks of whole rows, which any number of Decoders turn
// into batches, in any order.
package format

import (
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/internal/delimited"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
	"github.com/millrace-sql/millrace/storage/format/pgcopy"
)

// Format is a source's columns and its options for reading them.
type Format struct {
	name       Name
	columns    []types.Field
	optional   int
	header     bool
	delimiter  byte // 0 leaves it to the input
	epochUnit  grid.EpochUnit
	keepsEmpty bool
	charset    charset
	skip       int    // lines
	multiline  string // "" leaves it to the input
	syntax     delimited.Syntax
	spelling   grid.Spelling
	// inferred is nil if the columns are declared, or are yet to be inferred.
	inferred *options.Inferred
	// headerStated says that header is no default.
	headerStated bool
	copied       *pgcopy.Dialect // nil unless its rules hold
}

// New reads the format's options. Without the option format it takes fallback,
// and if that is "" too, each stream must bring its own. The caller checks opts.Err.
func New(columns []types.Field, opts *options.Set, fallback Name) (*Format, error) {
	k := chooseKind(opts, fallback, func(k kind) bool { return k.streamOptions != nil })
	f := &Format{name: k.name, columns: columns, inferred: opts.Inferred()}
	if k.name == "" {
		k.streamOptions = (*Format).anyOptions
	}
	k.streamOptions(f, opts)
	return f, f.checkColumns(f.name)
}

// SetOptional says that input may lack the last n columns, which are then NULL.
func (f *Format) SetOptional(n int) { f.optional = n }

// KeepingEmptyRows returns the format for a stream that no one has padded, in which a CSV row of only empty cells is a row of NULLs.
func (f *Format) KeepingEmptyRows() *Format {
	keeping := *f
	keeping.keepsEmpty = true
	return &keeping
}

// Name returns the format of every stream, or "" if each brings its own.
func (f *Format) Name() Name { return f.name }

// Parse reads text as a cell of CSV in a column of type t, by the options. Zone is as in NewDecoder.
func (f *Format) Parse(t types.Type, text string, zone *time.Location) (types.Datum, error) {
	converter := f.converter(nil, zone)
	return converter.Parse(t, text)
}

func (f *Format) converter(columns []types.Field, zone *time.Location) grid.Converter {
	return grid.Converter{Columns: columns, Zone: zone, EpochUnit: f.epochUnit, Spelling: f.spelling}
}

func (f *Format) checkColumns(name Name) error {
	if name == Text && len(f.columns) > 0 && (len(f.columns) != 1 || f.columns[0].Type.Kind != types.KindText) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "format text needs exactly one column, of type TEXT, for the line").
			WithHint("Derive other columns from the line with AS, or set format to 'json' or 'csv'.")
	}
	return nil
}

func (f *Format) columnNames() []string {
	names := make([]string, len(f.columns))
	for i, column := range f.columns {
		names[i] = column.Name
	}
	return names
}
