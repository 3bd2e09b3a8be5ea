package format

import (
	"cmp"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

// Output is how a sink writes its rows.
type Output struct {
	encode.Rows
	Name Name
	// Extension is that of a file whose name tells the format.
	Extension string
}

// NewOutput reads a sink's options for its format. Without the option format it takes
// fallback, if that can be written, and else JSON. The caller checks opts.Err.
func NewOutput(columns []types.Field, opts *options.Set, fallback Name) Output {
	name := cmp.Or(Name(opts.Choice("format", "", string(JSON), string(CSV), string(TSV))), fallback)
	delimiter, isDelimited := map[Name]byte{CSV: ',', TSV: '\t'}[name]
	if !isDelimited {
		return Output{Rows: encode.JSON(columns), Name: JSON, Extension: "ndjson"}
	}
	delimiter = options.Get(opts, "delimiter", delimiter, parseDelimiter)
	return Output{Rows: encode.CSV(columns, delimiter, opts.Bool("header", true)), Name: name, Extension: string(name)}
}
