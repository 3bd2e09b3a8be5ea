package output

import "github.com/millrace-sql/millrace/storage/format/encode"

// jsonLines prints each row as one object on one line.
type jsonLines struct {
	out  *sink
	rows encode.Rows
}

func (j *jsonLines) row(columns []encode.Column, i int) {
	j.out.buf = j.rows.AppendRow(j.out.buf, columns, i)
}

func (*jsonLines) catchUp() {}

func (*jsonLines) finish(int) {}
