package format

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/message"
	"github.com/millrace-sql/millrace/storage/format/parquet"
)

// Name is a value of the format option.
type Name string

// The formats. TSV is CSV that prefers a tab as its delimiter.
const (
	JSON    Name = "json"
	CSV     Name = "csv"
	TSV     Name = "tsv"
	Text    Name = "text"
	Parquet Name = "parquet"
)

// kind is one format. A function is nil if the format has no such use.
type kind struct {
	name       Name
	extensions []string
	// streamOptions reads the options of a source of files or other streams.
	streamOptions func(f *Format, opts *options.Set)
	// container is set if files describe their own columns.
	container container.Format
	// messageInput and messageOutput read the options of a source and of a sink of messages.
	messageInput  func(name Name, columns []types.Field, opts *options.Set) (message.Input, error)
	messageOutput func(name Name, columns []types.Field, opts *options.Set) (message.Output, error)
}

func kinds() []kind {
	return []kind{
		{
			name: JSON, extensions: []string{"json", "jsonl", "ndjson"},
			streamOptions: (*Format).jsonOptions, messageInput: newTextInput, messageOutput: newTextOutput,
		},
		{
			name: CSV, extensions: []string{"csv", "psv"},
			streamOptions: (*Format).delimitedOptions, messageInput: newTextInput, messageOutput: newTextOutput,
		},
		{
			name: TSV, extensions: []string{"tsv", "tab"},
			streamOptions: (*Format).delimitedOptions, messageInput: newTextInput, messageOutput: newTextOutput,
		},
		{
			name: Text, extensions: []string{"txt", "log"},
			streamOptions: (*Format).textOptions, messageInput: newTextInput, messageOutput: newTextOutput,
		},
		{name: Parquet, extensions: []string{"parquet", "parq", "pq"}, streamOptions: (*Format).valueOptions, container: parquet.Format()},
		avroKind(),
	}
}

// chooseKind reads the option format, which names a kind that has the use. It returns the zero kind for no name.
func chooseKind(opts *options.Set, fallback Name, hasUse func(kind) bool) kind {
	usable := slices.DeleteFunc(kinds(), func(k kind) bool { return !hasUse(k) })
	names := make([]string, len(usable))
	for i, k := range usable {
		names[i] = string(k.name)
	}
	if i := slices.Index(names, opts.Choice("format", string(fallback), names...)); i >= 0 {
		return usable[i]
	}
	return kind{}
}

// OfFile returns the format that a file's base name tells, or "". Later
// extensions, as in app.log.1.gz, do not hide it.
func OfFile(base string) Name {
	all := kinds()
	for _, extension := range slices.Backward(strings.Split(strings.ToLower(base), ".")[1:]) {
		for _, k := range all {
			if slices.Contains(k.extensions, extension) {
				return k.name
			}
		}
	}
	return ""
}
