package format

import (
	"bytes"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/format/internal/delimited"
)

// MaxRowBytes is the size of the longest row that is read.
const MaxRowBytes = 64 << 20

// Layout is how the rows of one stream are written. It is immutable.
type Layout struct {
	// Start and StartLines count the bytes and lines before the rows: a byte-order mark, a title, a header.
	Start, StartLines int

	name    Name
	newline byte
	shape   *delimited.Shape // nil unless the format is CSV
}

// Begin returns the layout of the stream that starts with head, in the named
// format. It returns nil if it needs a longer head or, when final says that
// head is the whole stream, if there are no rows.
func (f *Format) Begin(name Name, head []byte, final bool) (*Layout, error) {
	if err := f.checkColumns(name); err != nil {
		return nil, err
	}
	if err := checkIsText(head); err != nil {
		return nil, err
	}
	body := bytes.TrimPrefix(head, []byte("\ufeff"))
	l := &Layout{Start: len(head) - len(body), name: name, newline: newlineOf(name, body, final)}
	if l.newline == 0 {
		return nil, nil
	}
	if name == JSON || name == Text {
		return l, nil
	}

	search := delimited.Search{Names: f.columnNames(), Optional: f.optional, Delimiters: f.delimiters(name), Newline: l.newline, KeepsEmpty: f.keepsEmpty}
	var headerEnd int
	var err error
	if f.header {
		l.shape, headerEnd, err = search.Header(body, final)
	} else {
		l.shape = search.Positional(body, final)
	}
	if l.shape == nil {
		return nil, err
	}
	l.Start += headerEnd
	l.StartLines = l.CountLines(body[:headerEnd])
	return l, nil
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
	switch {
	case starts("\xff\xfe"), starts("\xfe\xff"),
		len(head) >= 4 && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0) && (head[0] == 0) != (head[1] == 0):
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, "the input is encoded in UTF-16, and only UTF-8 is read").
			WithHint("Save it as UTF-8, or convert it with: iconv -f UTF-16 -t UTF-8")
	case starts("\x1f\x8b"), starts("\x28\xb5\x2f\xfd"):
		return sqlerr.New(sqlerr.BadFileFormat, "the input is compressed").
			WithHint("A file is decompressed when its name ends in .gz or .zst.")
	case starts("PK\x03\x04"):
		return sqlerr.New(sqlerr.BadFileFormat, "the input is a ZIP archive or a spreadsheet, not text").
			WithHint("Unpack it, or save it as CSV.")
	}
	return nil
}

// Cut returns the length of the whole rows at the start of data, which begins with a row.
func (l *Layout) Cut(data []byte) int {
	if l.shape != nil {
		return l.shape.Cut(data)
	}
	return bytes.LastIndexByte(data, l.newline) + 1
}

// CutsAnywhere reports that every line break ends a row, so that the data given to Cut may begin anywhere.
func (l *Layout) CutsAnywhere() bool { return l.shape == nil }

// CountLines counts the line breaks in data.
func (l *Layout) CountLines(data []byte) int { return bytes.Count(data, []byte{l.newline}) }

// RowTooLong is the error for a row past MaxRowBytes.
func RowTooLong(name Name) *sqlerr.Error {
	err := sqlerr.New(sqlerr.ProgramLimitExceeded, "a row is longer than the limit of %d MB", MaxRowBytes>>20)
	switch name {
	case JSON:
		return err.WithHint("Each line must hold one object. Convert a top-level array with: jq -c '.[]'")
	case CSV, TSV:
		return err.WithHint("A quoted field may lack its closing quote.")
	}
	return err
}
