package format

import (
	"errors"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// textOptions reads the options of every stream of text.
func (f *Format) textOptions(opts *options.Set) {
	f.charset = options.Get(opts, "encoding", charset{}, parseCharset)
	f.skip = options.Get(opts, "skip", 0, func(text string) (int, error) {
		if lines, err := strconv.Atoi(text); err == nil && lines >= 0 {
			return lines, nil
		}
		return 0, errors.New("expected a number of lines")
	})
}

func (f *Format) jsonOptions(opts *options.Set) {
	f.textOptions(opts)
	f.valueOptions(opts)
	f.multiline = opts.Choice("multiline", "", "true", "false")
}

func (f *Format) delimitedOptions(opts *options.Set) {
	f.textOptions(opts)
	f.valueOptions(opts)
	f.cellOptions(opts)
	f.header, f.headerStated = opts.Bool("header", true), opts.String("header", "") != ""
	f.delimiter = options.Get(opts, "delimiter", 0, func(text string) (byte, error) {
		delimiter, err := parseDelimiter(text)
		if err == nil && (delimiter == f.syntax.Quote || delimiter == f.syntax.Escape) {
			err = errors.New("it must differ from quote and escape")
		}
		return delimiter, err
	})
	f.syntax.Comment = options.Get(opts, "comment", 0, parseSign)
}

// anyOptions reads the options of a source whose files each bring their own format.
func (f *Format) anyOptions(opts *options.Set) {
	f.jsonOptions(opts)
	f.delimitedOptions(opts)
}

// valueOptions reads how values are spelled.
func (f *Format) valueOptions(opts *options.Set) {
	f.epochUnit = grid.EpochUnit(opts.Choice("epoch_unit", "", grid.EpochUnits...))
	f.spelling = grid.ReadSpelling(opts)
}

// cellOptions reads how the cells of CSV are written. It follows valueOptions.
func (f *Format) cellOptions(opts *options.Set) {
	f.spelling.Null = opts.String("null", "")
	f.syntax.Escape = options.Get(opts, "escape", 0, parseSign)
	f.syntax.Quote = options.Get(opts, "quote", 0, func(text string) (byte, error) {
		if f.syntax.NoQuotes = text == "" || strings.EqualFold(text, "none"); f.syntax.NoQuotes {
			return 0, nil
		}
		return parseSign(text)
	})
}

// parseSign reads a character that has a meaning in CSV.
func parseSign(text string) (byte, error) {
	if len(text) != 1 || text[0] <= ' ' || text[0] > '~' || text[0] == ',' {
		return 0, errors.New("expected one visible ASCII character other than a comma")
	}
	return text[0], nil
}

func parseDelimiter(text string) (byte, error) {
	if text == `\t` || strings.EqualFold(text, "tab") {
		return '\t', nil
	}
	if len(text) != 1 || text[0] > '~' || strings.ContainsAny(text, "\x00\r\n\"") {
		return 0, errors.New("expected one ASCII character other than a quote or a line break, or 'tab'")
	}
	return text[0], nil
}
