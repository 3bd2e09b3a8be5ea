package delimited

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// sniffedRecords and sniffedBytes bound what is read to tell a table from the lines above it.
const (
	sniffedRecords = 2 * maxTitleLines
	sniffedBytes   = 64 << 10
)

// Sniffer finds the table in a stream of which nothing is known.
type Sniffer struct {
	Search
	// HasHeader is nil unless an option says.
	HasHeader *bool
	Traits    func(cell string) grid.Traits
}

// reading is the start of a stream under one delimiter.
type reading struct {
	*Sniffer
	delimiter byte
	records   []candidate // from the first of the table
	width     int
	// fitting is the share of the records that are as wide as the table, and typed that of their cells that are not text.
	fitting, typed float64
}

// Table is what a Sniffer finds.
type Table struct {
	Names     []string
	Delimiter byte
	HasHeader bool
}

// Sniff returns nil if more input is needed or, when head is final, if there is nothing but blank lines.
func (s *Sniffer) Sniff(head []byte, final bool) (*Table, error) {
	data := s.wholeLines(head, final)
	var best *reading
	for _, delimiter := range s.Delimiters {
		switch r := s.read(data, delimiter, final); {
		case r == nil:
		case len(r.records[0].cells) > maxCells:
			return nil, s.missingColumn(r.records[0])
		case best == nil || r.beats(best):
			best = r
		}
	}
	if best == nil || !final && len(best.records) < 2 {
		return nil, nil
	}
	first := best.records[0]
	if first.malformed {
		return nil, s.missingColumn(first)
	}
	if !best.hasHeader() {
		return &Table{Names: namesOf(make([]string, best.width)), Delimiter: best.delimiter}, nil
	}
	if text := strings.Join(first.cells, " "); !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return nil, grid.EncodingError("the header ", text)
	}
	return &Table{Names: namesOf(first.cells[:best.width]), Delimiter: best.delimiter, HasHeader: true}, nil
}

// read returns nil if data has no record.
func (s *Sniffer) read(data []byte, delimiter byte, final bool) *reading {
	r := &reading{Sniffer: s, delimiter: delimiter}
	var t tokenizer
	t.reset(&Shape{Syntax: s.Syntax, Delimiter: delimiter, Newline: s.Newline}, data)
	for pos := 0; pos < len(data) && len(r.records) < sniffedRecords && (pos < sniffedBytes || len(r.records) < maxTitleLines/10); {
		nextLine := pos + bytes.IndexByte(data[pos:], s.Newline) + 1
		if s.isComment(data[pos]) {
			pos = nextLine
			continue
		}
		record := t.candidate(pos)
		if record.unfinished && !final && len(r.records) > 0 {
			break
		}
		// A title may have a quote that pairs with nothing.
		if pos = record.end; record.malformed {
			pos = nextLine
		}
		if record.named > 0 || record.malformed {
			r.records = append(r.records, record)
		}
	}
	if len(r.records) == 0 {
		return nil
	}
	r.dropTitle(data)
	r.measure()
	return r
}

// usualWidth returns the number of cells, without the empty ones that end every record, that most records have.
func usualWidth(records []candidate) (width int) {
	counts, usual := map[int]int{}, 0
	for _, record := range records {
		// A title may have more lines than the table.
		if n := len(record.cells); n > 1 && !record.malformed {
			if counts[n]++; counts[n] >= counts[usual] {
				usual = n
			}
		}
	}
	for _, record := range records {
		if len(record.cells) == usual {
			width = max(width, record.named)
		}
	}
	return width
}

// dropTitle drops the lines above the header, if it is plain that they are no part of the table.
func (r *reading) dropTitle(data []byte) {
	if r.HasHeader != nil && !*r.HasHeader {
		return
	}
	width := usualWidth(r.records)
	at := slices.IndexFunc(r.records, func(record candidate) bool { return record.named == width && !record.malformed })
	if at <= 0 || at > maxTitleLines || !r.isHeader(r.records[at:]) {
		return
	}
	hasValues := slices.ContainsFunc(r.records[at+1:], func(record candidate) bool { return r.countValues(record) > 0 })
	for _, line := range r.records[:at] {
		if line.named*2 > width && !line.malformed && (!hasValues || r.countValues(r.records[at]) > 0) {
			return
		}
	}
	// "name" above "Smith, John" may as well be the header of one column.
	if at == 1 && width == 2 && !hasValues && r.delimiter == ',' && bytes.Contains(data[r.records[0].end:r.records[1].end], []byte(", ")) {
		return
	}
	// In a single column, a few values may have the delimiter.
	table := r.records[at:]
	narrow := 0
	for _, record := range table {
		if len(record.cells) < width {
			narrow++
		}
	}
	if narrow*2 < len(table) && (len(table) > 1 || at == 1) {
		r.records = table
	}
}

func (r *reading) countValues(record candidate) (count int) {
	for _, cell := range record.cells {
		if traits := r.Traits(cell); traits != 0 && traits != grid.Words {
			count++
		}
	}
	return count
}

func (r *reading) measure() {
	const typedRecords = 10
	first, fitting, values, cells := r.records[0], 0, 0, 1
	r.width = first.named
	for i, record := range r.records {
		if record.malformed || len(record.cells) < first.named || record.named > len(first.cells) {
			continue
		}
		if fitting, r.width = fitting+1, max(r.width, record.named); i < typedRecords {
			values, cells = values+r.countValues(record), cells+len(record.cells)
		}
	}
	r.fitting, r.typed = float64(fitting)/float64(len(r.records)), float64(values)/float64(cells)
}

// beats prefers a reading that splits the first line, then one that more records fit, then one that finds more values.
func (r *reading) beats(other *reading) bool {
	splits := func(r *reading) int {
		if r.records[0].malformed {
			return 0
		}
		return min(len(r.records[0].cells), 2)
	}
	return cmp.Or(
		cmp.Compare(splits(r), splits(other)), cmp.Compare(r.fitting, other.fitting),
		cmp.Compare(r.typed, other.typed), cmp.Compare(r.width, other.width),
	) > 0
}

func (r *reading) hasHeader() bool {
	if r.HasHeader != nil {
		return *r.HasHeader
	}
	return r.isHeader(r.records)
}

// isHeader reports whether the first record names the others. It does unless it has values, each like those below it.
func (r *reading) isHeader(records []candidate) bool {
	first, values := records[0].cells, 0
	for i, cell := range first {
		var below grid.Traits
		for _, record := range records[1:] {
			if i < len(record.cells) && !below.Has(grid.Words) {
				below |= r.Traits(record.cells[i])
			}
		}
		switch own := r.Traits(cell); {
		case own == 0, below.Has(grid.Words):
		case own == grid.Words && below != 0, own != grid.Words && below&^own.Family() != 0:
			return true
		case own.Family() != 0 && (own|below).Type() != grid.Words.Type():
			values++
		}
	}
	return values == 0 || len(records) > 1 && countYears(first) > 1 && countYears(records[1].cells) == 0
}

// countYears counts the cells that could be years, as a table has for its columns.
func countYears(cells []string) (count int) {
	previous := 0
	for _, cell := range cells {
		if year, err := strconv.Atoi(cell); err == nil {
			if year < 1800 || year > 2100 || year == previous {
				return 0
			}
			count, previous = count+1, year
		}
	}
	return count
}
