package output

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

// A Live holds between one and two times this many of the rows that came last, or of their bytes.
const (
	liveRows  = 10_000
	liveBytes = pageBytes
)

// SortKey orders rows by one of their columns.
type SortKey struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// Live is the present answer of a live query: the rows that have been added, and not taken back.
//
// Rows stay in the order in which they came until one is taken back. From then on they are
// sorted, so that a row whose values change stays in its place.
type Live struct {
	style   Style
	fields  []types.Field
	zone    *time.Location
	changes bool
	order   []SortKey
	sorted  bool

	rows         map[uint64]*liveRow // by the hash of their text
	bytes        int
	total, added int64

	comparer codec.Comparer
	seed     maphash.Seed
	columns  []encode.Column
	text     []byte
}

// liveRow is a row, and the rows that are the same.
type liveRow struct {
	text    string // each value ends in a NUL, which no value holds; NULL is nullMark
	copies  int
	arrival int64
}

// nullMark is not UTF-8, and so is no value.
const nullMark = "\xff"

// NewLive starts an answer. With changes, the first field says whether a row is added or taken back, and is not shown.
// order counts the columns that are shown.
func NewLive(style Style, fields []types.Field, zone *time.Location, changes bool, order []SortKey) *Live {
	if changes {
		fields = fields[1:]
	}
	l := &Live{style: style, fields: fields, zone: zone, changes: changes, sorted: order != nil, rows: map[uint64]*liveRow{}, seed: maphash.MakeSeed()}
	l.order = slices.Clone(order)
	for c := range fields {
		l.order = append(l.order, SortKey{Column: c})
	}
	return l
}

// Write applies the rows of b.
func (l *Live) Write(b vector.Batch) {
	l.columns = encode.Columns(l.columns, b, l.zone)
	values := l.columns[len(l.columns)-len(l.fields):]
	for i := range b.Len {
		takesBack := false
		if l.changes {
			l.text = l.columns[0].AppendText(l.text[:0], i, "")
			takesBack = string(l.text) == "-"
		}
		l.text = l.text[:0]
		for c := range values {
			l.text = values[c].AppendText(l.text, i, nullMark)
			l.text = append(l.text, 0)
		}
		if hash := maphash.Bytes(l.seed, l.text); takesBack {
			l.remove(hash)
		} else {
			l.add(hash)
		}
	}
}

func (l *Live) add(hash uint64) {
	row := l.rows[hash]
	if row == nil {
		row = &liveRow{text: string(l.text)}
		l.rows[hash], l.bytes = row, l.bytes+len(row.text)
	}
	l.total, l.added = l.total+1, l.added+1
	row.copies, row.arrival = row.copies+1, l.added
	if len(l.rows) >= 2*liveRows || l.bytes >= 2*liveBytes {
		l.forgetOldest()
	}
}

func (l *Live) remove(hash uint64) {
	l.total, l.sorted = l.total-1, true
	if row := l.rows[hash]; row != nil {
		if row.copies--; row.copies == 0 {
			delete(l.rows, hash)
			l.bytes -= len(row.text)
		}
	}
}

func byArrival(a, b *liveRow) int { return cmp.Compare(a.arrival, b.arrival) }

func (l *Live) forgetOldest() {
	rows := slices.SortedFunc(maps.Values(l.rows), byArrival)
	for ; len(rows) > liveRows || l.bytes > liveBytes && len(rows) > 1; rows = rows[1:] {
		l.bytes -= len(rows[0].text)
	}
	maps.DeleteFunc(l.rows, func(_ uint64, row *liveRow) bool { return row.arrival < rows[0].arrival })
}

// Len returns how many rows the answer has, whether or not they are held.
func (l *Live) Len() int64 { return l.total }

// Lines returns the header and at most limit rows, a line each: the first if they are sorted, and otherwise the latest.
// The widest values are cut short to fit the given width.
func (l *Live) Lines(limit, width int) (lines []string, shown int) {
	rows := l.pick(limit)
	return fit(l.style, l.fields, rows, width), len(rows)
}

// Fit returns an aligned table with a line for each row. The widest values are cut short, in rows too, to fit the given width.
func Fit(fields []types.Field, rows [][]string, width int) []string {
	return fit(DefaultStyle(), fields, rows, width)
}

func fit(style Style, fields []types.Field, rows [][]string, width int) []string {
	widths := make([]int, len(fields))
	for _, values := range rows {
		for c, value := range values {
			values[c] = Harmless(strings.ReplaceAll(value, "\n", "↵"))
			widths[c] = max(widths[c], widthOf(values[c]), widthOf(fields[c].Name))
		}
	}
	widest := fittingWidth(widths, width)
	for _, values := range rows {
		for c, value := range values {
			values[c] = terminal.Clip(value, widest)
		}
	}
	lines := printAligned(style, fields, rows)
	for i, line := range lines {
		lines[i] = terminal.Clip(line, width)
	}
	return lines
}

// leastCutWidth leaves room for a timestamp.
const leastCutWidth = 26

// fittingWidth returns how wide a column may be, if all are to fit on a line.
func fittingWidth(widths []int, line int) int {
	line -= len(" | ") * len(widths)
	for i, width := range slices.Sorted(slices.Values(widths)) {
		if share := line / (len(widths) - i); width > share {
			return max(share, leastCutWidth)
		}
		line -= width
	}
	return math.MaxInt
}

// All is Lines for all rows that are held, with their whole values.
func (l *Live) All() (lines []string, shown int) {
	rows := l.pick(2 * liveRows)
	return printAligned(l.style, l.fields, rows), len(rows)
}

func printAligned(style Style, fields []types.Field, rows [][]string) []string {
	var text strings.Builder
	out := &sink{w: &text}
	table := newAligned(out, style, fields)
	for _, values := range rows {
		for c, value := range values {
			table.add(c, value)
		}
	}
	if table.catchUp(); len(rows) == 0 {
		table.printHeader()
	}
	_ = out.flush() // a Builder does not fail
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

// pick returns the values of the rows to show.
func (l *Live) pick(limit int) (picked [][]string) {
	rows := slices.Collect(maps.Values(l.rows))
	if l.sorted {
		slices.SortFunc(rows, l.compare)
	} else {
		slices.SortFunc(rows, func(a, b *liveRow) int { return byArrival(b, a) })
	}
	for _, row := range rows {
		for range min(row.copies, limit-len(picked)) {
			picked = append(picked, strings.Split(strings.ReplaceAll(row.text, nullMark, l.style.Null), "\x00")[:len(l.fields)])
		}
	}
	if !l.sorted {
		slices.Reverse(picked)
	}
	return picked
}

func (l *Live) compare(a, b *liveRow) int {
	for _, key := range l.order {
		switch x, y := a.value(key.Column), b.value(key.Column); {
		case x == y:
		case x == nullMark && key.NullsFirst, y == nullMark && !key.NullsFirst:
			return -1
		case x == nullMark, y == nullMark:
			return 1
		case key.Descending:
			return l.compareValues(l.fields[key.Column].Type, y, x)
		default:
			return l.compareValues(l.fields[key.Column].Type, x, y)
		}
	}
	return 0
}

// compareValues orders two values by their text, or by what it stands for where that differs.
func (l *Live) compareValues(t types.Type, x, y string) int {
	order := 0
	if t.Category() == types.CategoryNumber {
		m, _ := strconv.ParseFloat(x, 64) // one that is out of range is infinite
		n, _ := strconv.ParseFloat(y, 64)
		if order = cmp.Compare(m, n); math.IsNaN(m) || math.IsNaN(n) {
			order = -order // in SQL, NaN is above every number
		}
	} else if t == types.Interval || t.IsNested() {
		m, mErr := textform.Parse(t, x, l.zone)
		if n, nErr := textform.Parse(t, y, l.zone); mErr == nil && nErr == nil {
			order = l.comparer.Compare(t, m, n)
		}
	}
	return cmp.Or(order, strings.Compare(x, y))
}

func (r *liveRow) value(column int) (value string) {
	for rest := r.text; column >= 0; column-- {
		value, rest, _ = strings.Cut(rest, "\x00")
	}
	return value
}
