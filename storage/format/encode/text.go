package encode

// Text writes the one value of each row as a line, as it is. That of a NULL is empty.
type Text struct{}

// Header implements Rows.
func (Text) Header() []byte { return nil }

// AppendRow implements Rows.
func (Text) AppendRow(dst []byte, columns []Column, i int) []byte {
	return append(columns[0].AppendText(dst, i, ""), '\n')
}
