package format

import (
	"cmp"
	"path"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/encode"
	"github.com/millrace-sql/millrace/storage/format/internal/lines"
	"github.com/millrace-sql/millrace/storage/format/internal/squeeze"
)

// Output is how a sink or a COPY writes its rows.
type Output struct {
	// Rows writes a row at a time. It is nil unless the output is text that is not compressed.
	encode.Rows
	// Files writes whole files.
	Files container.Output
	Name  Name
	// Extension is that of a file whose name tells the format and the compression.
	Extension string
}

// NewOutput reads the options for writing. Those that are absent follow from base, the name
// of the file or directory, which may be "". The default is JSON. The caller checks opts.Err.
func NewOutput(columns []types.Field, opts *options.Set, base string) (Output, error) {
	choices := []string{string(JSON), string(CSV), string(TSV), string(Text)}
	for _, k := range kinds() {
		if k.container.NewOutput != nil {
			choices = append(choices, string(k.name))
		}
	}
	name := Name(opts.Choice("format", "", choices...))
	if name == Text {
		return TextOutput(encode.Text{}, Text, opts, base), (&Format{columns: columns}).checkColumns(Text)
	}
	name = cmp.Or(name, OfFile(base))
	if format, ok := Container(name); ok {
		files, err := format.NewOutput(columns, opts)
		return Output{Files: files, Name: name, Extension: string(name)}, err
	}
	delimiter, isDelimited := map[Name]byte{CSV: ',', TSV: '\t'}[name]
	if !isDelimited {
		return TextOutput(encode.JSON(columns), JSON, opts, base), nil
	}
	delimiter = options.Get(opts, "delimiter", delimiter, parseDelimiter)
	return TextOutput(encode.CSV(columns, delimiter, opts.Bool("header", true)), name, opts, base), nil
}

// CompressionOfFile returns the value of the option compression that a file's base name tells, or "".
func CompressionOfFile(base string) string {
	return map[string]string{".gz": "gzip", ".zst": "zstd"}[strings.ToLower(path.Ext(base))]
}

// TextOutput is the output of rows, compressed as the option compression says, or else base.
func TextOutput(rows encode.Rows, name Name, opts *options.Set, base string) Output {
	o := Output{Name: name, Extension: cmp.Or(map[Name]string{JSON: "ndjson", Text: "txt"}[name], string(name))}
	switch opts.Choice("compression", CompressionOfFile(base), "none", "gzip", "zstd") {
	case "gzip":
		o.Files, o.Extension = lines.New(rows, squeeze.Gzip), o.Extension+".gz"
	case "zstd":
		o.Files, o.Extension = lines.New(rows, squeeze.Zstd), o.Extension+".zst"
	default:
		o.Files, o.Rows = lines.New(rows, nil), rows
	}
	return o
}
