package options

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// ParseColumns reads a list of names as indexes of a sink's columns. As in SQL, one that is in quotes is taken as it is.
func ParseColumns(list string, columns []types.Field) (indexes []int, _ error) {
	if list == "" {
		return nil, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		bare := strings.Trim(name, `"`)
		column := slices.IndexFunc(columns, func(c types.Field) bool { return c.Name == bare })
		if column < 0 {
			column = slices.IndexFunc(columns, func(c types.Field) bool { return c.Name == strings.ToLower(name) })
		}
		switch {
		case column < 0:
			return nil, fmt.Errorf("the sink has no column %q", bare)
		case slices.Contains(indexes, column):
			return nil, fmt.Errorf("column %q is named more than once", bare)
		}
		indexes = append(indexes, column)
	}
	return indexes, nil
}
