// Package format decodes streams of JSON lines, CSV and plain text into columns.
// It knows nothing of where the bytes come from.
//
// Format.Begin reads the head of a stream and gives its Layout. Layout.Cut then
// splits the rest into blocks of whole rows, which any number of Decoders turn
// into batches, in any order.
package format

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// Name is a value of the format option.
type Name string

// The formats. TSV is CSV that prefers a tab as its delimiter.
const (
	JSON Name = "json"
	CSV  Name = "csv"
	TSV  Name = "tsv"
	Text Name = "text"
)

var extensions = map[string]Name{
	"json": JSON, "jsonl": JSON, "ndjson": JSON, "csv": CSV, "psv": CSV, "tsv": TSV, "tab": TSV, "txt": Text, "log": Text,
}

// OfFile returns the format that a file's base name tells, or "". Later
// extensions, as in app.log.1.gz, do not hide it.
func OfFile(base string) Name {
	for _, extension := range slices.Backward(strings.Split(strings.ToLower(base), ".")[1:]) {
		if name, ok := extensions[extension]; ok {
			return name
		}
	}
	return ""
}

// Format is a source's columns and its options for reading them.
type Format struct {
	name       Name
	columns    []types.Field
	optional   int
	header     bool
	delimiter  byte // 0 leaves it to the input
	epochUnit  grid.EpochUnit
	keepsEmpty bool
}

// New reads the format's options. Without the option format it takes fallback,
// and if that is "" too, each stream must bring its own. The caller checks opts.Err.
func New(columns []types.Field, opts *options.Set, fallback Name) (*Format, error) {
	f := &Format{columns: columns}
	f.name = Name(opts.Choice("format", string(fallback), string(JSON), string(CSV), string(TSV), string(Text)))
	if f.name != Text {
		f.epochUnit = grid.EpochUnit(opts.Choice("epoch_unit", "", grid.EpochUnits...))
	}
	if f.name != Text && f.name != JSON {
		f.header = opts.Bool("header", true)
		f.delimiter = options.Get(opts, "delimiter", 0, parseDelimiter)
	}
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

func parseDelimiter(text string) (byte, error) {
	if text == `\t` || strings.EqualFold(text, "tab") {
		return '\t', nil
	}
	if len(text) != 1 || text[0] > '~' || strings.ContainsAny(text, "\x00\r\n\"") {
		return 0, errors.New("expected one ASCII character other than a quote or a line break, or 'tab'")
	}
	return text[0], nil
}

func (f *Format) checkColumns(name Name) error {
	if name == Text && (len(f.columns) != 1 || f.columns[0].Type.Kind != types.KindText) {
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
