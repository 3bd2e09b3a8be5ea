package python

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
	"github.com/millrace-sql/millrace/udf/subset/chars"
)

func addMaths(l subset.Library) {
	addConversions(l)
	for _, name := range subset.SharedRoutines {
		l.Add("math."+name, "bif", subset.Routine(name))
	}
	l.Add("math.atan2", "bif bif", subset.Routine("atan2"))
	l.Add("math.fmod", "bif bif", subset.Routine("fmod"))
	l.Add("math.log", "bif bif", func(c *compiler, a []*value) *value { return c.Apply("/", c.Maths("log", a[0]), c.Maths("log", a[1])) })
	l.Add("math.sqrt", "bif", func(c *compiler, a []*value) *value {
		c.Guard(c.Floats(ir.GreaterOrEqual, c.AsFloat(a[0]), subset.Real(0)))
		return onFloats(ir.SquareRoot)(c, a)
	})
	pi := math.Pi // a variable, so that the factors are rounded as C rounds them
	for name, factor := range map[string]float64{"math.radians": pi / 180, "math.degrees": 180 / pi} {
		l.Add(name, "bif", func(c *compiler, a []*value) *value {
			return c.Floats(ir.Multiply, c.AsFloat(a[0]), subset.Real(factor))
		})
	}
	l.Add(".is_integer", "f", func(c *compiler, a []*value) *value { return c.IsWhole(a[0]) })
	l.Add("math.isfinite", "bif", func(c *compiler, a []*value) *value { return c.IsFinite(c.AsFloat(a[0])) })
	l.Add("math.isnan", "bif", func(c *compiler, a []*value) *value { return onFloats(ir.NotEqual)(c, []*value{a[0], a[0]}) })
	l.Add("math.isinf", "bif", func(c *compiler, a []*value) *value {
		return c.Floats(ir.Equal, onFloats(ir.Absolute)(c, a), subset.Real(math.Inf(1)))
	})
	l.Add("math.copysign", "bif bif", subset.Hosted(subset.Float, func(_ *heap, a []item) item {
		if math.IsNaN(a[1].Float()) {
			return subset.Declined
		}
		return subset.OfFloat(math.Copysign(a[0].Float(), a[1].Float()))
	}))
	l.Add("math.gcd", "bi bi", subset.Hosted(subset.Int, func(_ *heap, a []item) item {
		x, y := a[0].Int(), a[1].Int()
		for y != 0 {
			x, y = y, x%y
		}
		if x == math.MinInt64 {
			return subset.Declined
		}
		return subset.OfInt(max(x, -x))
	}))
	l.Add("math.isqrt", "bi", subset.Hosted(subset.Int, func(_ *heap, a []item) item {
		switch n := a[0].Int(); {
		case n < 0:
			return subset.Declined
		case n < 1<<52:
			return subset.OfInt(int64(math.Sqrt(float64(n))))
		default:
			return subset.OfInt(new(big.Int).Sqrt(big.NewInt(n)).Int64())
		}
	}))
}

func addConversions(l subset.Library) {
	asInt := func(c *compiler, a []*value) *value { return c.AsInt(a[0]) }
	l.Add("int,round,math.floor,math.ceil,math.trunc,"+subset.ToInteger, "bi", asInt)
	for names, op := range map[string]ir.Op{"int,math.trunc": ir.Truncate, "math.floor": ir.Floor, "math.ceil": ir.Ceiling} {
		l.Add(names, "f", func(c *compiler, a []*value) *value { return c.Nearest(c.Floats(op, a[0])) })
	}
	l.Add("round", "f", func(c *compiler, a []*value) *value { return c.Nearest(a[0]) })
	l.Add("round,round with ndigits", "bi i", func(c *compiler, a []*value) *value {
		c.Guard(c.Ints(ir.GreaterOrEqual, a[1], subset.Number(0)))
		return c.AsInt(a[0])
	})
	l.Add("round,round with ndigits", "f i", subset.Hosted(subset.Float, func(_ *heap, a []item) item { return round(a[0].Float(), a[1].Int()) }))
	l.Add("float,"+subset.ToFloat, "bif", func(c *compiler, a []*value) *value { return c.AsFloat(a[0]) })

	parsing := func(kind subset.Kind, f subset.Func) subset.Op {
		return func(c *compiler, a []*value) *value { return c.Parsed(c.Host(subset.Of(kind|subset.Null), f, a...)) }
	}
	l.Add("int,int with base", "s i?", parsing(subset.Int, parseInt))
	l.Add("float", "s", parsing(subset.Float, parseFloat))
}

const blanks = " \t\n\r"

// isNoNumber reports whether a text of ASCII lacks digits, or has what no number with the given marks does.
func isNoNumber(text, marks string) bool {
	hasDigit := false
	for _, r := range text {
		if unicode.IsDigit(r) {
			hasDigit = true
		} else if !chars.IsPythonSpace(r) && !strings.ContainsRune(marks, r) {
			return true
		}
	}
	return !hasDigit
}

// parseInt and parseFloat give None where Python is sure to raise ValueError. They decline the rarer forms that it reads, such as 1_000.
func parseInt(_ *heap, a []item) item {
	text, base := strings.Trim(a[0].Text, blanks), int64(10)
	if len(a) > 1 {
		base = a[1].Int()
	}
	if base == 10 && vector.IsASCII(text) && isNoNumber(text, "+-_") {
		return item{Kind: subset.Null}
	}
	n, err := strconv.ParseInt(text, int(base), 64)
	if err != nil || base == 0 {
		return subset.Declined
	}
	return subset.OfInt(n)
}

func parseFloat(_ *heap, a []item) item {
	text := strings.Trim(a[0].Text, blanks)
	if !vector.IsASCII(text) || !isNoNumber(text, "+-_.eE") {
		return subset.ParseDecimal(text)
	}
	switch word := strings.TrimLeftFunc(text, func(r rune) bool { return r == '+' || r == '-' || chars.IsPythonSpace(r) }); {
	case text == "inf" || text == "-inf" || text == "nan":
		f, _ := strconv.ParseFloat(text, 64)
		return subset.OfFloat(f)
	case len(word) >= 3 && (strings.EqualFold(word[:3], "inf") || strings.EqualFold(word[:3], "nan")):
		return subset.Declined
	}
	return item{Kind: subset.Null}
}

// round gives the float nearest to x's true value rounded to so many decimals.
func round(x float64, decimals int64) item {
	const maxDecimals = 15
	if decimals < 0 || decimals > maxDecimals || math.IsNaN(x) {
		return subset.Declined
	}
	// Far from a tie, the error of the product cannot change the whole number, and the quotient is rounded once.
	scale := math.Pow10(int(decimals))
	scaled := float64(x * scale)
	if whole := math.RoundToEven(scaled); math.Abs(scaled) < 1e12 && math.Abs(scaled-whole) < 0.499 {
		return subset.OfFloat(whole / scale)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'f', int(decimals), 64), 64)
	return subset.OfFloat(rounded)
}
