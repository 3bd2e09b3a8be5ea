package container

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

// Declared is what a source expects of its files.
type Declared struct {
	Columns []types.Field
	// Optional is how many of the last Columns a file may lack, which are then NULL.
	Optional int
	// OptionalParts lets a struct of a file lack all its declared fields, and not only some.
	OptionalParts bool
	// Unmatched, if set, may refuse a field that no column has, given how many columns are wanted.
	Unmatched func(field string, wanted int) error
	// Holder is what errors call the holder of the fields, if that is not "the file".
	Holder string
	// Zone is the time zone of a TIMESTAMPTZ that names none.
	Zone *time.Location
	// NewParser returns what reads a value that the file has as text, or a time that it has as a number.
	NewParser func() Parser
}

// Parser reads a value from text. It belongs to one goroutine.
type Parser func(t types.Type, text string) (types.Datum, error)

// Selection gives the rows of one file as declared columns. It is immutable.
type Selection struct {
	// Fields is what to request of the file.
	Fields []int

	declared Declared
	wanted   []types.Field
	// from has, for each wanted column, its index in Fields, or -1.
	from []int
}

// Select matches the declared columns with a file's fields, by name. Wanted are indexes of the declared ones.
func Select(fields []types.Field, declared Declared, wanted []int) (*Selection, error) {
	matches, holder := matchNames(declared.Columns, fields), cmp.Or(declared.Holder, "the file")
	if i := slices.Index(matches[:len(matches)-declared.Optional], -1); i >= 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "%s has no column %q", holder, declared.Columns[i].Name).
			WithHint("Its columns are: %s.", listNames(fields))
	}
	for i, field := range fields {
		if declared.Unmatched != nil && (i >= len(matches) || matches[i] != i) && !slices.Contains(matches, i) {
			if err := declared.Unmatched(field.Name, len(wanted)); err != nil {
				return nil, err
			}
		}
	}
	s := &Selection{declared: declared}
	for _, i := range wanted {
		column, field, from := declared.Columns[i], matches[i], -1
		if field >= 0 {
			if has := fields[field].Type; declared.conversion(has, column.Type) == nil {
				return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s in %s, which cannot be read as %s", column.Name, has, holder, column.Type).
					WithHint("Declare it as %s.", has)
			}
			from, s.Fields = len(s.Fields), append(s.Fields, field)
		}
		s.wanted, s.from = append(s.wanted, column), append(s.from, from)
	}
	return s, nil
}

// matchNames returns the index of each column's field, or -1. A name in another case counts if none is the same.
func matchNames(columns, fields []types.Field) []int {
	matches, taken := slices.Repeat([]int{-1}, len(columns)), make([]bool, len(fields))
	for _, key := range []func(string) string{strings.Clone, strings.ToLower} {
		free := map[string]int{}
		for i, field := range slices.Backward(fields) {
			if !taken[i] {
				free[key(field.Name)] = i
			}
		}
		for i, column := range columns {
			if field, ok := free[key(column.Name)]; ok && matches[i] < 0 && !taken[field] {
				matches[i], taken[field] = field, true
			}
		}
	}
	return matches
}

func listNames(fields []types.Field) string {
	const mostShown = 50
	var names []string
	for _, field := range fields[:min(len(fields), mostShown)] {
		names = append(names, field.Name)
	}
	if len(fields) > mostShown {
		names = append(names, "and more")
	}
	return strings.Join(names, ", ")
}

// Decode reads a part of a scan of s.Fields, and lists the rows that do not fit. It may run on several goroutines.
func (s *Selection) Decode(part Part) (connector.Decoded, error) {
	stored, faults, err := part.Decode()
	if err != nil {
		return connector.Decoded{}, err
	}
	for i := range faults {
		faults[i].Column = slices.Index(s.from, faults[i].Column)
	}
	all := vector.Batch{Len: stored.Len, Columns: make([]*vector.Vector, len(s.wanted))}
	for i, column := range s.wanted {
		if s.from[i] < 0 {
			all.Columns[i] = vector.Constant(column.Type, types.Null, all.Len).Flat()
			continue
		}
		all.Columns[i] = s.declared.convert(stored.Columns[s.from[i]], column.Type, func(row int, err error) {
			faults = append(faults, Fault{Row: row, Column: i, Err: sqlerr.From(err)})
		})
	}
	decoded := connector.Decoded{Batch: all, Lines: all.Len, Unit: "row", LineOf: func(row int) int { return row + 1 }}
	if len(faults) > 0 {
		s.leaveOut(faults, stored, &decoded)
	}
	lineOf := decoded.LineOf
	decoded.Locate = func(row int) (int, string) { return lineOf(row), s.text(stored, lineOf(row)-1) }
	return decoded, nil
}

func (s *Selection) leaveOut(faults []Fault, stored vector.Batch, decoded *connector.Decoded) {
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Row, b.Row) })
	faults = slices.CompactFunc(faults, func(a, b Fault) bool { return a.Row == b.Row })
	var kept []int32
	for row := range stored.Len {
		if len(faults) == 0 || faults[0].Row != row {
			kept = append(kept, int32(row))
			continue
		}
		err := faults[0].Err.Within("column %q", s.wanted[faults[0].Column].Name)
		decoded.Unreadable = append(decoded.Unreadable, connector.Unreadable{RowsBefore: len(kept), Line: row + 1, Data: s.text(stored, row), Err: err})
		faults = faults[1:]
	}
	decoded.Batch, decoded.LineOf = decoded.Batch.Take(kept), func(row int) int { return int(kept[row]) + 1 }
}

// text returns what has been read of a row, as JSON.
func (s *Selection) text(stored vector.Batch, row int) string {
	var fields []types.Field
	for i, column := range s.wanted {
		if s.from[i] >= 0 {
			fields = append(fields, types.Field{Name: column.Name, Type: stored.Columns[s.from[i]].Type()})
		}
	}
	line := encode.JSON(fields).AppendRow(nil, encode.Columns(nil, stored.Take([]int32{int32(row)}), s.declared.Zone), 0)
	return strings.ToValidUTF8(strings.TrimSuffix(string(line), "\n"), "\uFFFD")
}
