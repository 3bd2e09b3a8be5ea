package encode

import (
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/types"
)

type jsonLines struct {
	columns []jsonPart
}

// JSON writes each row as one object on one line.
func JSON(fields []types.Field) Rows {
	j := &jsonLines{}
	comma := ""
	for _, f := range fields {
		j.columns = append(j.columns, newJSONPart(f.Type, string(jsonb.AppendString([]byte(comma), f.Name))+":"))
		comma = ","
	}
	return j
}

func (*jsonLines) Header() []byte { return nil }

func (j *jsonLines) AppendRow(dst []byte, columns []Column, i int) []byte {
	dst = append(dst, '{')
	for c := range columns {
		dst = j.columns[c].appendRow(dst, &columns[c], i)
	}
	return append(dst, '}', '\n')
}
