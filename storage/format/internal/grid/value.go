package grid

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// EpochUnit is what a number in a timestamp column counts since 1970, or "" if numbers are refused.
type EpochUnit string

// EpochUnits lists the units.
var EpochUnits = []string{"s", "ms", "us", "ns"}

// maxPlainEpoch is a number of microseconds below which a timestamp needs no check of its range.
const maxPlainEpoch = 1 << 62

// micros returns the whole microseconds in u.
func (u EpochUnit) micros() int64 {
	switch u {
	case "s":
		return datetime.Second
	case "ms":
		return datetime.Millisecond
	case "us":
		return 1
	}
	return 0
}

// EncodingHint is the advice for bytes that are not UTF-8.
const EncodingHint = "If the input is not UTF-8, name its encoding, as in encoding = 'windows-1252'."

// Undecodable stands for bytes that are no character in a stated encoding. It is as long as U+FFFD, and is not UTF-8.
const Undecodable = "\xff\xbf\xbd"

// EncodingError is the error for text that is not UTF-8. What is empty, or says what the text is and ends in a space.
func EncodingError(what, text string) *sqlerr.Error {
	if strings.Contains(text, Undecodable) {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, "invalid byte sequence for the stated encoding in %s%q",
			what, Excerpt(strings.ReplaceAll(text, Undecodable, "\ufffd"))).WithHint("The option encoding may name the wrong one.")
	}
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8" in %s%q`, what, Excerpt(text)).WithHint(EncodingHint)
}

// Parse reads text as a cell of CSV in a column of type t.
func (c *Converter) Parse(t types.Type, text string) (types.Datum, error) {
	c.dialect.IsJSON = false
	if text == c.Spelling.Null && text != "" {
		return types.Null, nil
	}
	d, err := c.parse(t, text, Bare)
	if err != nil {
		return d, explain(t, text, sqlerr.From(err))
	}
	return d, nil
}

// datum reads a cell in any spelling. If it cannot, it rejects the row and returns NULL.
func (c *Converter) datum(row, slot int) types.Datum {
	cell, column := c.grid.cells[row*c.grid.width+slot], &c.Columns[slot]
	if cell.Kind == Null {
		return types.Null
	}
	text, err := c.textOf(cell, column.Type)
	if err == nil {
		var d types.Datum
		if d, err = c.parse(column.Type, text, cell.Kind); err == nil {
			return d
		}
	}
	c.rejectCell(row, slot, text, err)
	return types.Null
}

func (c *Converter) rejectCell(row, slot int, text string, err error) {
	cell, column := c.grid.cells[row*c.grid.width+slot], c.Columns[slot]
	if len(c.grid.Ends) > 0 {
		c.grid.moveLine(row, int(cell.Start))
	}
	c.grid.reject(row, c.withWayOut(column, text, cell.Kind, explain(column.Type, text, sqlerr.From(err))).Within("column %q", column.Name))
}

// textOf returns what a cell says, which is valid until the next call.
func (c *Converter) textOf(cell Cell, t types.Type) (text string, err error) {
	text = c.grid.text(cell)
	if c.dialect.IsJSON && t.Kind == types.KindJSONB && cell.Kind != Bare {
		text = c.grid.text(Cell{Start: cell.Start - 1, End: cell.End + 1})
	} else if cell.Kind == Escaped {
		if c.unescaped, err = c.dialect.Unescape(c.unescaped[:0], c.grid.Data[cell.Start:cell.End]); err != nil {
			return text, err
		}
		text = vector.View(c.unescaped)
	}
	if !utf8.ValidString(text) {
		return text, EncodingError("", text)
	}
	if strings.IndexByte(text, 0) >= 0 {
		return text, nulError(text)
	}
	return text, nil
}

func nulError(text string) error {
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, "text cannot hold the NUL character in %q", Excerpt(text))
}

func (c *Converter) parse(t types.Type, text string, kind Kind) (types.Datum, error) {
	if t.IsNested() && c.dialect.IsJSON && kind == Bare {
		return c.nested(t, text)
	}
	trimmed := strings.TrimSpace(text)
	if !c.dialect.IsJSON && t.Kind != types.KindText && meansNull(trimmed) && (c.dialect.KeepsWords == nil || !c.dialect.KeepsWords(t)) {
		return types.Null, nil
	}
	isJSONNumber := c.dialect.IsJSON && kind == Bare
	switch {
	case t.IsTimestamp(), t.Kind == types.KindDate, t.Kind == types.KindTime:
		return c.moment(t, trimmed, isJSONNumber)
	case t.Category() == types.CategoryNumber:
		return c.number(t, trimmed, isJSONNumber)
	case t.Kind == types.KindBoolean:
		text = trimmed
	case t.IsNested() && isJSONOf(t, trimmed):
		// Programs write JSON into cells. PostgreSQL's own notation comes first where both could be meant.
		if d, err := textform.ParseStrict(t, text, c.Zone); err == nil {
			return d, nil
		}
		return c.embedded(t, trimmed)
	}
	return textform.ParseStrict(t, text, c.Zone)
}

func (c *Converter) number(t types.Type, text string, isJSONNumber bool) (_ types.Datum, err error) {
	if !isJSONNumber {
		if text, err = c.Spelling.plainNumber(t, text); err != nil {
			return types.Null, err
		}
	}
	if t.IsInteger() && strings.ContainsAny(text, ".eE") && isNumber(text) {
		return wholeNumber(t, text)
	}
	return textform.ParseStrict(t, text, c.Zone)
}

func meansNull(text string) bool {
	return text == "" || text[0]|' ' == 'n' &&
		(strings.EqualFold(text, "NA") || strings.EqualFold(text, "N/A") || strings.EqualFold(text, "NULL"))
}

// isNumber reports whether text is a finite number in decimal notation.
func isNumber(text string) bool {
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return false
	}
	_, err := numeric.Parse(text)
	return err == nil
}

// wholeNumber reads an integer that is written as 2.0 or 1e3.
func wholeNumber(t types.Type, text string) (types.Datum, error) {
	n, err := numeric.Parse(text)
	if err != nil {
		return types.Null, err
	}
	if n.MinScale() > 0 {
		return types.Null, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type %s: %q", t, text).
			WithHint("The number has a fraction. Declare the column as NUMERIC or DOUBLE PRECISION.")
	}
	if i, ok := n.Int64(); ok {
		return textform.Parse(t, strconv.FormatInt(i, 10), nil)
	}
	return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "value %q is out of range for type %s", text, t)
}

func (c *Converter) epoch(t types.Type, text string) (types.Datum, error) {
	factor := numeric.FromInt(c.EpochUnit.micros())
	switch c.EpochUnit {
	case "":
		return types.Null, sqlerr.New(sqlerr.InvalidDatetimeFormat, "the number %s is a timestamp only with the option epoch_unit", text).
			WithHint("Set epoch_unit to 's', 'ms', 'us' or 'ns'.")
	case "ns":
		factor = numeric.Value{Coef: 1, Scale: 3}
	}
	n, err := numeric.Parse(text)
	if err == nil {
		n, err = n.Mul(factor)
	}
	if err == nil {
		n, err = n.Floor() // rounding up could move a row into the next window
	}
	micros, fits := n.Int64()
	if _, rangeErr := datetime.CheckTimestamp(micros); err != nil || !fits || rangeErr != nil {
		return types.Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range: %s with epoch_unit = '%s'", text, c.EpochUnit)
	}
	return textform.Fit(t, types.NewInt(micros))
}

// explain makes err show the value, at a length that can be read, and the likely cause.
func explain(t types.Type, text string, err *sqlerr.Error) *sqlerr.Error {
	const longestMessage = 400
	shown := *err
	text = strings.ReplaceAll(text, Undecodable, "\ufffd")
	shown.Message = strings.Replace(err.Message, text, Excerpt(text), 1)
	shown.Message = textform.Prefix(shown.Message, longestMessage)
	if quoted := strconv.Quote(Excerpt(text)); !strings.Contains(shown.Message, Excerpt(text)) && !strings.Contains(shown.Message, quoted) {
		shown.Message += ": " + quoted
	}
	if t.Category() == types.CategoryNumber && err.Code == sqlerr.InvalidTextRepresentation && err.Hint == "" {
		if shown.Hint = SeparatorHint(text); shown.Hint != "" {
			shown.Message += " has a decimal comma or a thousands separator"
		}
	}
	if t.Kind == types.KindDate && isNumber(text) {
		shown.Hint = "A number, such as a spreadsheet's count of days, is not a date. For time since 1970, declare a TIMESTAMP and set epoch_unit."
	}
	return &shown
}
