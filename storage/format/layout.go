package format

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/format/internal/delimited"
	"github.com/millrace-sql/millrace/storage/format/internal/jsonl"
	"github.com/millrace-sql/millrace/storage/format/pgcopy"
)

// MaxRowBytes is the size of the longest row that is read.
const MaxRowBytes = 64 << 20

// Layout is how the rows of one stream are written. It is immutable.
type Layout struct {
	// Start and StartLines count the bytes and lines before the rows: a byte-order mark, a title, a header.
	Start, StartLines int

	name    Name
	newline byte
	charset charset
	shape   *delimited.Shape // nil unless the format is CSV
	copied  *pgcopy.Shape    // in its place under the rules of COPY
	style   jsonl.Style      // Lines unless the format is JSON
}

// Begin returns the layout of the stream that starts with head, in the named
// format. It returns nil if it needs a longer head or, when final says that
// head is the whole stream, if there are no rows.
func (f *Format) Begin(name Name, head []byte, final bool) (*Layout, error) {
	if err := f.checkColumns(name); err != nil {
		return nil, err
	}
	text, l, err := f.preamble(name, head, final)
	if l == nil {
		return nil, err
	}
	switch body := text[l.Start:]; {
	case f.copied != nil:
		var headerEnd int
		if l.copied, headerEnd, err = f.copied.Begin(body, final); l.copied == nil || err != nil {
			return nil, err
		}
		l.Start, l.newline = l.Start+headerEnd, l.copied.Newline
	case name == Text:
	case name == JSON:
		if !f.findStyle(l, body, final) {
			return nil, nil
		}
	default:
		search := f.search(name, l.newline)
		var headerEnd int
		switch {
		case f.header && f.inferred != nil:
			l.shape, headerEnd, err = search.KnownHeader(body, final)
		case f.header:
			l.shape, headerEnd, err = search.Header(body, final)
		default:
			l.shape = search.Positional(body, final)
		}
		if l.Start += headerEnd; l.shape == nil {
			return nil, err
		}
	}
	l.StartLines = bytes.Count(text[:l.Start], []byte{l.newline})
	l.Start = f.charset.sourceLength(head, l.Start)
	return l, nil
}

// preamble returns head as UTF-8, and a layout whose Start lies in that, after a byte-order mark
// and the lines to skip. The layout is nil as in Begin. In JSON, its newline is 0 until one is seen.
func (f *Format) preamble(name Name, head []byte, final bool) (text []byte, _ *Layout, _ error) {
	if f.charset.Encoding != nil && bytes.HasPrefix(head, []byte(byteOrderMark)) {
		return nil, nil, sqlerr.New(sqlerr.CharacterNotInRepertoire, "the input is encoded in UTF-8, as its byte-order mark says").
			WithHint("Leave out the option encoding.")
	}
	text = f.UTF8(head)
	if err := checkIsText(text); err != nil {
		return nil, nil, err
	}
	body := bytes.TrimPrefix(text, []byte(byteOrderMark))
	l := &Layout{name: name, charset: f.charset, newline: newlineOf(name, body, final)}
	if l.newline == 0 && (name != JSON || f.skip > 0) {
		return nil, nil, nil
	}
	for range f.skip {
		var found bool
		if _, body, found = bytes.Cut(body, []byte{l.newline}); !found {
			return nil, nil, nil
		}
	}
	l.Start = len(text) - len(body)
	return text, l, nil
}

const byteOrderMark = "\ufeff"

// findStyle completes the layout of JSON, or reports that body is too short for that.
func (f *Format) findStyle(l *Layout, body []byte, final bool) (known bool) {
	switch l.style, known = jsonl.StyleOf(body, final); {
	case f.multiline == "false":
		l.style, known = jsonl.Lines, true
	case f.multiline == "true" && l.style == jsonl.Lines:
		l.style, known = jsonl.Objects, known || bytes.Contains(body, []byte("{"))
	}
	if l.style != jsonl.Lines {
		l.newline = cmp.Or(l.newline, '\n')
	}
	return known && l.newline != 0
}

func (f *Format) search(name Name, newline byte) delimited.Search {
	return delimited.Search{
		Syntax: f.syntax, Names: f.columnNames(), Optional: f.optional,
		Delimiters: f.delimiters(name), Newline: newline, KeepsEmpty: f.keepsEmpty,
	}
}

func (f *Format) delimiters(name Name) []byte {
	switch {
	case f.delimiter != 0:
		return []byte{f.delimiter}
	case name == TSV && !f.header:
		return []byte("\t")
	case name == TSV:
		return []byte("\t,;|")
	}
	return []byte(",;\t|")
}

// newlineOf returns the byte that ends lines, or 0 if head does not tell yet. It is CR only where no LF follows.
func newlineOf(name Name, head []byte, final bool) byte {
	lf, cr := bytes.IndexByte(head, '\n'), bytes.IndexByte(head, '\r')
	switch {
	case lf >= 0 && cr >= 0 && cr < lf && (name == CSV || name == TSV) && head[lf-1] != '\r':
		return '\r' // the LF is inside a quoted cell
	case lf >= 0 || final && cr < 0:
		return '\n'
	case final || bytes.Count(head, []byte("\r")) > 1:
		return '\r'
	}
	return 0
}

// checkIsText names the kinds of input that would otherwise fail in an obscure way.
func checkIsText(head []byte) error {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	notUTF8 := func(name string) error {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, "the input is encoded in %s", strings.ToUpper(name)).WithHint("Set encoding = '%s'.", name)
	}
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, "the input is encoded in UTF-32").WithHint("Save it as UTF-8.")
	case starts("\xff\xfe"), len(head) >= 4 && head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return notUTF8("utf-16le")
	case starts("\xfe\xff"), starts("\ufffe"), len(head) >= 4 && head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		return notUTF8("utf-16be")
	case starts("\x1f\x8b"), starts("\x28\xb5\x2f\xfd"):
		return sqlerr.New(sqlerr.BadFileFormat, "the input is compressed").
			WithHint("A file is decompressed when its name ends in .gz or .zst.")
	case starts("\xfd7zXZ\x00"), starts("\x04\x22\x4d\x18"), starts("BZh") && len(head) > 4 && bytes.HasPrefix(head[4:], []byte("1AY&SY")):
		return sqlerr.New(sqlerr.BadFileFormat, "the input is compressed with bzip2, xz or LZ4, and only gzip and zstd are read").
			WithHint("Decompress it into a pipe, and read FROM '-'.")
	case starts("Obj\x01"):
		return sqlerr.New(sqlerr.BadFileFormat, "the input is Avro, not text").WithHint("Set format = 'avro'.")
	case starts("PAR1\x15"):
		return sqlerr.New(sqlerr.BadFileFormat, "the input is Parquet, not text").WithHint("Set format = 'parquet'.")
	case starts("PK\x03\x04"):
		return sqlerr.New(sqlerr.BadFileFormat, "the input is a ZIP archive or a spreadsheet, not text").
			WithHint("Unpack it, or save it as CSV.")
	}
	return nil
}

// Cut returns the length of the whole rows at the start of data, which begins with a row.
func (l *Layout) Cut(data []byte) int {
	if l.charset.keepsASCII() {
		return l.cutText(data)
	}
	return l.charset.sourceLength(data, l.cutText(l.charset.utf8(data)))
}

func (l *Layout) cutText(text []byte) int {
	switch {
	case l.copied != nil:
		return l.copied.Cut(text)
	case l.shape != nil:
		return l.shape.Cut(text)
	case l.style != jsonl.Lines:
		return l.style.Cut(text)
	}
	return bytes.LastIndexByte(text, l.newline) + 1
}

// CutsAnywhere reports that every line break ends a row, so that the data given to Cut may begin anywhere.
func (l *Layout) CutsAnywhere() bool {
	return l.copied == nil && (l.shape == nil || l.shape.NoQuotes) && l.style == jsonl.Lines && l.charset.keepsASCII()
}

// CountLines counts the line breaks in data.
func (l *Layout) CountLines(data []byte) int {
	if !l.charset.keepsASCII() {
		data = l.charset.utf8(data)
	}
	return bytes.Count(data, []byte{l.newline})
}

// RowTooLong is the error for a row past MaxRowBytes.
func RowTooLong(name Name) *sqlerr.Error {
	err := sqlerr.New(sqlerr.ProgramLimitExceeded, "a row is longer than the limit of %d MB", MaxRowBytes>>20)
	switch name {
	case JSON:
		return err.WithHint("A row is one object. If the rows are an array within it, take them out first, as with: jq -c '.rows[]'")
	case CSV, TSV:
		return err.WithHint("A quoted field may lack its closing quote.")
	}
	return err
}
