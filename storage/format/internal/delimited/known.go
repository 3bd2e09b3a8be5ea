package delimited

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// namesOf returns a distinct name for each cell of a header: column3 for an empty one, and id_2 for the second id.
func namesOf(cells []string) []string {
	names, taken, repeats := slices.Clone(cells), map[string]bool{}, map[string]int{}
	for _, cell := range cells {
		taken[cell] = true
	}
	for i, cell := range cells {
		if repeats[cell]++; cell != "" && repeats[cell] == 1 {
			continue
		}
		stem := cell
		if cell == "" {
			stem = "column" + strconv.Itoa(i+1)
		}
		names[i] = stem
		for n := max(2, repeats[stem]); taken[names[i]]; n++ {
			names[i] = stem + "_" + strconv.Itoa(n)
		}
		taken[names[i]] = true
	}
	return names
}

// columnsByName returns a function that finds the column of a name, in another letter case if need be, or gives -1.
func (s Search) columnsByName() func(name string) int {
	exact, folded := map[string]int{}, map[string]int{}
	for i, name := range slices.Backward(s.Names) {
		exact[name], folded[strings.ToLower(name)] = i+1, i+1
	}
	return func(name string) int {
		if i := exact[name]; i > 0 {
			return i - 1
		}
		return folded[strings.ToLower(name)] - 1
	}
}

// KnownHeader is Header for inferred columns, which are those of several streams together.
// The header is the line that names the most of them.
func (s Search) KnownHeader(head []byte, final bool) (*Shape, int, error) {
	columnOf := s.columnsByName()
	countKnown := func(line candidate) (count int) {
		for i, name := range namesOf(line.cells) {
			if line.cells[i] != "" && columnOf(name) >= 0 {
				count++
			}
		}
		return count
	}
	var best candidate
	lines, tableLines := 0, 0
	for line := range s.lines(head, final, countKnown) {
		if lines == 0 || line.score > best.score {
			best = line
		}
		if line.named > 1 {
			tableLines++
		}
		if lines++; line.score >= len(s.required()) || lines > maxTitleLines {
			break
		}
	}
	switch {
	case best.score > 0:
		return s.knownShape(best, columnOf), best.end, nil
	case lines == 0, !final && tableLines < 2 && lines <= maxTitleLines:
		return nil, 0, nil
	}
	return nil, 0, sqlerr.New(sqlerr.BadFileFormat, "the header has none of the columns that were inferred").
		WithDetail("The header has: %s.", best.list()).
		WithHint("Give a path that leaves the file out, or infer from every file with WITH (sample_size = 'all').")
}

func (s Search) knownShape(header candidate, columnOf func(string) int) *Shape {
	shape := s.InOrder(header.delimiter)
	shape.FromHeader, shape.MinCells, shape.Columns = true, header.named, nil
	filled := make([]bool, len(s.Names))
	for i, name := range namesOf(header.cells) {
		column := columnOf(name)
		switch {
		case column >= 0 && !filled[column]:
			filled[column] = true
		case i >= header.named: // a value under no name is one cell too many
			return shape
		case shape.Unknown == "":
			shape.Unknown = name
			fallthrough
		default:
			column = -1
		}
		shape.Columns = append(shape.Columns, column)
	}
	return shape
}
