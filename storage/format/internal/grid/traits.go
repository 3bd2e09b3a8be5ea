package grid

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/types"
)

// Traits is what the spelling of a value says about its type. Those of a column are the union of its values'. NULL has none.
type Traits uint32

// The traits.
const (
	Words Traits = 1 << iota // nothing but text holds it

	SmallWhole // BIGINT and DOUBLE PRECISION both hold it
	LargeWhole // BIGINT does
	Fraction   // DOUBLE PRECISION does
	Precise    // only NUMERIC does
	NotFinite
	Separated // a number, once an option says what its comma means

	TrueOrFalse
	LetterT
	LetterF
	Yes
	No

	TimeOfDay
	Day
	WithClock
	WithZone
	DayFirst // its numbers have only this reading
	MonthFirst
	EitherFirst
	NoSuchDay // it has the shape of a date, as 2024-13-01 does
	AllDigits // it fits a stated format of dates, and is a number too

	numbers  = SmallWhole | LargeWhole | Fraction | Precise | NotFinite | Separated
	booleans = TrueOrFalse | LetterT | LetterF | Yes | No
	moments  = Day | WithClock | WithZone | DayFirst | MonthFirst | EitherFirst | NoSuchDay | AllDigits
)

// Has reports whether t has any of some.
func (t Traits) Has(some Traits) bool { return t&some != 0 }

// Type returns the narrowest type that holds values of all these traits unchanged.
func (t Traits) Type() types.Type {
	if t.Has(AllDigits) && t.Has(numbers) {
		t = t&^moments | SmallWhole
	}
	within := func(family Traits) bool { return t != 0 && t&^family == 0 }
	all := func(some Traits) bool { return t&some == some }
	switch {
	case within(SmallWhole | LargeWhole):
		return types.BigInt
	case within(numbers) && t.Has(LargeWhole|Precise):
		return types.Numeric
	case within(numbers) && t != NotFinite:
		return types.Double
	// Alone, F may be a grade and NO a country.
	case within(booleans) && (t.Has(TrueOrFalse) || all(LetterT|LetterF) || all(Yes|No)):
		return types.Boolean
	case within(TimeOfDay):
		return types.Time
	case !within(moments):
		return types.Text
	case t.Has(WithZone):
		return types.TimestampTZ
	case t.Has(WithClock):
		return types.Timestamp
	}
	return types.Date
}

// Family returns all the traits of the numbers, the booleans, the times or the dates that t has one of.
func (t Traits) Family() (family Traits) {
	for _, f := range [...]Traits{numbers, booleans, TimeOfDay, moments} {
		if t.Has(f) {
			family |= f
		}
	}
	return family
}

// CellTraits returns the traits of a cell of CSV.
func (c *Converter) CellTraits(text string) Traits {
	if text = strings.TrimSpace(text); meansNull(text) || text == c.Spelling.Null {
		return 0
	}
	if traits := c.formattedTraits(text); traits != 0 {
		return traits
	}
	plain, err := c.Spelling.plainNumber(types.Numeric, text)
	if err != nil && NumberTraits(text) != Words {
		return Separated
	}
	if traits := NumberTraits(plain); traits != Words {
		return traits
	}
	if len(text) <= len("false") {
		switch strings.ToLower(text) {
		case "true", "false":
			return TrueOrFalse
		case "t":
			return LetterT
		case "f":
			return LetterF
		case "yes":
			return Yes
		case "no":
			return No
		}
	}
	if strings.IndexByte(text, ',') >= 0 && withComma().MatchString(plainSigns(text)) {
		return Separated
	}
	return c.momentTraits(text)
}

// StringTraits returns the traits of a string of JSON, which has other ways to write numbers and booleans.
func (c *Converter) StringTraits(text string) Traits {
	if traits := c.formattedTraits(text); traits != 0 {
		return traits
	}
	return c.momentTraits(text)
}

var withComma = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?((0|[1-9]\d*|[1-9]\d{0,2}([. ']\d{3})+),\d+([eE][-+]?\d+)?|[1-9]\d{0,2}(,\d{3})+(\.\d+)?)$`)
})

const (
	// sureDigits is how many digits survive any trip through a double.
	sureDigits = 15
	// printedDigits is the most that programs write for a double, unless they are asked for more.
	printedDigits = 17
	moneyDigits   = 13
	// phoneDigits is the length from which digits after a plus sign are a telephone number.
	phoneDigits = 7
)

func countDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// NumberTraits returns the traits of a number with a decimal point, and Words for a code such as 007 or for any other text.
func NumberTraits(text string) Traits {
	unsigned := text
	if text != "" && (text[0] == '-' || text[0] == '+') {
		unsigned = text[1:]
	}
	whole := countDigits(unsigned)
	switch {
	case whole > 1 && unsigned[0] == '0', unsigned == "", whole == len(unsigned) && whole >= phoneDigits && text[0] == '+':
		return Words
	case whole == len(unsigned):
		return wholeTraits(text, whole)
	case whole == 0 && unsigned[0] != '.':
		if text == "NaN" || text == "nan" || strings.EqualFold(unsigned, "inf") || strings.EqualFold(unsigned, "infinity") {
			return NotFinite
		}
		return Words
	}
	end := whole
	if unsigned[end] == '.' {
		end += 1 + countDigits(unsigned[end+1:])
	}
	if end == len(unsigned) && end > 1 && isShort(unsigned) {
		return Fraction
	}
	if !isNumber(text) {
		return Words
	}
	return fractionTraits(unsigned, unsigned[:end], whole)
}

// isShort reports whether an unsigned number has no more digits than a double keeps, or is printed with.
// With a long whole part it may be an amount of money, whose last digits count.
func isShort(number string) bool {
	if len(number) <= sureDigits {
		return true
	}
	point := strings.IndexByte(number[:moneyDigits], '.')
	if point == 1 && number[0] == '0' {
		return len(strings.TrimLeft(number[point+1:], "0")) <= printedDigits
	}
	return point >= 0 && len(number) <= printedDigits+1
}

func wholeTraits(text string, digits int) Traits {
	if digits <= sureDigits {
		return SmallWhole
	}
	switch n, err := strconv.ParseInt(text, 10, 64); {
	case err != nil:
		return Precise
	case n > 1<<53 || n < -1<<53:
		return LargeWhole
	}
	return SmallWhole
}

// fractionTraits asks whether the digits of a number are those of a double.
func fractionTraits(text, mantissa string, whole int) Traits {
	// A short number with a short exponent is surely within a double's range.
	const shortMantissa, shortExponent = 100, len("e-99")
	significant := strings.TrimLeft(strings.TrimLeft(strings.TrimLeft(mantissa, "0"), "."), "0")
	if len(significant)-strings.Count(significant, ".") <= printedDigits && whole < moneyDigits && len(mantissa) < shortMantissa &&
		(text == mantissa || len(text)-len(mantissa) <= shortExponent && text[len(mantissa)+1] < '0') {
		return Fraction
	}
	digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "0")
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil, f == 0 && digits != "":
		return Precise
	case len(digits) <= sureDigits, len(digits) <= printedDigits && whole < moneyDigits:
		return Fraction
	}
	for _, precision := range [...]int{-1, len(digits) - 1} {
		printed, _, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision, 64), "e")
		if strings.Replace(printed, ".", "", 1) == digits {
			return Fraction
		}
	}
	return Precise
}
