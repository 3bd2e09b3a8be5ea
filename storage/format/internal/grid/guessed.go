package grid

import (
	"fmt"
	"iter"
	"strings"

	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// Guesses is what a Converter must know of inferred columns. A declared type is a wish: it makes 7 of 007,
// and a date of a timestamp. A guessed one takes only the values that would have led to the same guess.
type Guesses struct {
	// Types has the names of the columns whose types were guessed.
	Types map[string]bool
	// Fields says that their structs must have a field for every key.
	Fields bool

	active bool // the column being converted is one of Types
}

// Cells yields the text of each cell of a column of the last grid that is not NULL, also in rows that have a fault.
func (c *Converter) Cells(slot int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := slot; i < len(c.grid.cells); i += c.grid.width {
			if cell := c.grid.cells[i]; cell.Kind != Null && !yield(c.grid.text(cell)) {
				return
			}
		}
	}
}

// beginColumn prepares the checks of one column.
func (c *Converter) beginColumn(slot int) {
	c.Guesses.active, c.json.Unknown = c.Guesses.Types[c.Columns[slot].Name], nil
	if c.Guesses.active && c.Guesses.Fields {
		c.json.Unknown = func(key string) error { return NewColumnError("key", key, "fields") }
	}
}

// checkColumn rejects the rows whose values the conversion of a guessed column has changed.
func (c *Converter) checkColumn(slot int) {
	g, column := c.grid, c.Columns[slot]
	if !c.Guesses.active || admitted(column.Type) == 0 {
		return
	}
	kind := column.Type.Kind
	for row, i := 0, slot; i < len(g.cells); row, i = row+1, i+g.width {
		cell := g.cells[i]
		if text := g.text(cell); cell.Kind != Null && !plainlyFits(kind, text) {
			if text, err := c.textOf(cell, column.Type); err == nil {
				if err := c.checkValue(column.Type, text, cell.Kind); err != nil {
					c.rejectCell(row, slot, text, err)
				}
			}
		}
	}
}

// plainlyFits passes the usual values quickly, given that they convert.
func plainlyFits(kind types.Kind, text string) bool {
	switch kind {
	case types.KindBigInt, types.KindDouble, types.KindNumeric:
		if len(text) > 1 && text[0] == '-' {
			text = text[1:]
		}
		if text == "" || text[0]-'1' > 8 && (text[0] != '0' || len(text) > 1 && text[1] != '.') {
			return false
		}
		return kind != types.KindDouble || isShort(text)
	case types.KindBoolean:
		return len(text) == len("true") || len(text) == len("false")
	case types.KindDate:
		return isoTraits(text) == Day || len(text) == len("02/01/2006") && text[2] == text[5]
	case types.KindTimestamp:
		return isoTraits(text)&(Day|WithZone) == Day || endsInClock(text)
	case types.KindTimestampTZ:
		return strings.IndexByte(text, ':') >= 0
	default:
		return len(text) == len("15:04:05") && text[len("15:04")] == ':'
	}
}

// admitted returns the traits that the values of a guessed type may have, or none if it holds them all.
// Those that no conversion takes, such as a fraction in an integer, are left for that to explain.
func admitted(t types.Type) Traits {
	switch t.Kind {
	case types.KindBigInt, types.KindNumeric:
		return numbers
	case types.KindDouble:
		return numbers &^ (LargeWhole | Precise)
	case types.KindBoolean:
		return booleans
	case types.KindTime:
		return TimeOfDay
	case types.KindDate:
		return moments &^ (WithClock | WithZone)
	case types.KindTimestamp:
		return moments &^ WithZone
	case types.KindTimestampTZ:
		return moments
	default:
		return 0
	}
}

func (c *Converter) traitsOf(t types.Type, text string, kind Kind) Traits {
	if c.dialect.IsJSON && kind == Bare && text != "true" && text != "false" {
		return NumberTraits(text)
	}
	traits := c.CellTraits(text)
	if traits.Has(AllDigits) && t.Category() == types.CategoryNumber {
		return NumberTraits(text)
	}
	return traits
}

func (c *Converter) checkValue(t types.Type, text string, kind Kind) error {
	traits := c.traitsOf(t, text, kind)
	if traits&^admitted(t) == 0 {
		return nil
	}
	var reason string
	switch {
	case traits.Has(numbers) && t == types.Double:
		reason = ", which would round it"
	case traits.Has(WithClock) && t == types.Date:
		reason = ", which has no time of day"
	case traits.Has(WithZone) && t == types.Timestamp:
		reason = ", which would drop its offset"
	case strings.HasPrefix(text, "0") && t.Category() == types.CategoryNumber:
		reason = ", which would drop its leading zeros"
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "%q does not fit type %s%s", Excerpt(text), t, reason)
}

// checkedScalar is scalar for a part of a column that may be guessed.
func (c *Converter) checkedScalar(t types.Type, token string) (types.Datum, error) {
	d, err := c.scalar(t, token)
	if err != nil || !c.Guesses.active || admitted(t) == 0 {
		return d, err
	}
	text, kind := token, Bare
	if token[0] == '"' {
		text, kind = jsonb.Text(token), Quoted
	}
	if plainlyFits(t.Kind, text) {
		return d, nil
	}
	return d, c.checkValue(t, text, kind)
}

// withWayOut adds to the error of a value in a guessed column how to choose another type.
func (c *Converter) withWayOut(column types.Field, text string, kind Kind, err *sqlerr.Error) *sqlerr.Error {
	if !c.Guesses.active || err.Code == sqlerr.CharacterNotInRepertoire || err.Hint == newColumnHint {
		return err
	}
	t, traits := column.Type, c.traitsOf(column.Type, text, kind)
	stating := func(t types.Type) string {
		name := strings.NewReplacer(`"`, `""`, "'", "''").Replace(column.Name)
		return fmt.Sprintf(`types = '"%s" %s'`, name, strings.ToUpper(t.String()))
	}
	shown := *err
	switch {
	case traits.Has(NoSuchDay):
		shown.Hint = "Correct the value, leave out such rows with on_error = 'skip', or read the column as text with " + stating(types.Text) + "."
	case traits.Has(Separated|EitherFirst) && traits&^admitted(t) == 0:
		shown.Hint = strings.TrimSpace(err.Hint + " To read the column as text, set " + stating(types.Text) + ".")
	default:
		wider := (typical(t) | traits).Type()
		if t.IsNested() {
			wider = types.JSONB
		}
		shown.Detail = "The column's type was inferred from the start of the input."
		shown.Hint = "Infer it from every row with WITH (sample_size = 'all'), or state it with WITH (" + stating(wider) + ")."
	}
	return &shown
}

// typical returns the traits that lead to the guess t.
func typical(t types.Type) Traits {
	return map[types.Type]Traits{
		types.BigInt: SmallWhole, types.Double: Fraction, types.Numeric: Precise, types.Boolean: TrueOrFalse,
		types.Time: TimeOfDay, types.Date: Day, types.Timestamp: WithClock, types.TimestampTZ: WithZone,
	}[t]
}

const newColumnHint = "Infer from every row with WITH (sample_size = 'all'), or go on without it with WITH (on_new_column = 'ignore'). " +
	"For a source that exists, use ALTER SOURCE to SET that option, or to ADD COLUMN."

// NewColumnError is the error for a key or a column that the sample lacked, which a query would lose unnoticed.
func NewColumnError(what, name, among string) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadFileFormat, "%s %q is not among the %s that were inferred", what, Excerpt(name), among).WithHint(newColumnHint)
}
