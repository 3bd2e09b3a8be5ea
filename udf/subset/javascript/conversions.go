package javascript

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
	"github.com/millrace-sql/millrace/udf/subset/chars"
)

const digits = "0123456789"

func addConversions(l subset.Library) {
	l.Add(subset.ToBoolean, "b", subset.First)
	l.Add(subset.ToFloat, "if", func(c *compiler, a []*value) *value { return c.AsFloat(a[0]) })
	l.Add(subset.ToInteger, "i", subset.First)
	l.Add(subset.ToInteger, "f", func(c *compiler, a []*value) *value { return c.Ints(ir.Exact, whole(c, a[0])) })

	toString := func(c *compiler, a []*value) *value {
		return c.Host(subset.Of(subset.Str), func(h *heap, a []item) item {
			return h.Build(func(dst []byte) []byte { return appendString(h, dst, a[0]) })
		}, a[0])
	}
	l.Add("String", "s *?+", subset.First)
	l.Add("String", primitive+" *?+", toString)
	l.Add(".toString,"+subset.ToText, "s", subset.First)
	l.Add(".toString,"+subset.ToText, "bif", toString)
	l.Add(".toString", "if i", func(c *compiler, a []*value) *value {
		return c.Host(subset.Of(subset.Str), func(h *heap, a []item) item {
			if a[1].Int() < 2 || a[1].Int() > 36 {
				return subset.Declined
			}
			return h.Build(func(dst []byte) []byte { return strconv.AppendInt(dst, a[0].Int(), int(a[1].Int())) })
		}, c.Apply(subset.ToInteger, a[0]), a[1])
	})
	l.Add(".toFixed", "if i?", subset.Hosted(subset.Str, toFixed))

	l.Add("Number", primitive+" *?+", func(c *compiler, a []*value) *value { return number(c, a[0]) })
	ofText := func(f subset.Func) subset.Op {
		return func(c *compiler, a []*value) *value {
			return c.Host(subset.Of(subset.Float), f, append([]*value{c.Apply("String", a[0])}, a[1:]...)...)
		}
	}
	l.Add("parseInt,Number.parseInt", primitive+" i?", ofText(parseInt))
	l.Add("parseFloat,Number.parseFloat", primitive+" *?+", func(c *compiler, a []*value) *value { return ofText(parseFloat)(c, a[:1]) })
}

// appendString appends a primitive.
func appendString(h *heap, dst []byte, it item) []byte {
	switch size := math.Abs(it.Float()); {
	case it.Kind == subset.Str:
		return append(dst, it.Text...)
	case it.Kind == subset.Null:
		return append(dst, "null"...)
	case it.Kind == subset.Undefined:
		return append(dst, "undefined"...)
	case it.Kind == subset.Bool:
		return strconv.AppendBool(dst, it.Bits != 0)
	case size <= ir.MaxExact && size == math.Trunc(size):
		return strconv.AppendInt(dst, int64(it.Float()), 10)
	case math.IsInf(it.Float(), 1):
		return append(dst, "Infinity"...)
	case math.IsInf(it.Float(), -1):
		return append(dst, "-Infinity"...)
	case isFarPowerOfTwo(size):
		h.GiveUp()
	case size >= 1e21 || size < 1e-6:
		return append(dst, bytes.Replace(strconv.AppendFloat(nil, it.Float(), 'e', -1, 64), []byte("e-0"), []byte("e-"), 1)...)
	}
	return strconv.AppendFloat(dst, it.Float(), 'f', -1, 64)
}

// isFarPowerOfTwo is true where a number has too many digits to print whole, and its neighbours lie at unequal distances. QuickJS may then print more than the fewest.
func isFarPowerOfTwo(size float64) bool {
	fraction, exponent := math.Frexp(size)
	return fraction == 0.5 && (exponent < -18 || exponent > 53)
}

func toFixed(h *heap, a []item) item {
	f, decimals := a[0].Float(), int(append(a[:len(a):len(a)], subset.OfInt(0))[1].Int())
	if decimals < 0 || decimals > 20 || !(math.Abs(f) < 1e21) {
		return subset.Declined
	}
	// A tie goes away from zero, and not to the even digit.
	if math.Abs(math.Mod(math.Ldexp(f, decimals+1), 2)) == 1 {
		return subset.OfText(new(big.Rat).SetFloat64(f).FloatString(decimals))
	}
	if f == 0 {
		f = 0 // without a sign
	}
	return h.Build(func(dst []byte) []byte { return strconv.AppendFloat(dst, f, 'f', decimals, 64) })
}

var nan = subset.OfFloat(math.NaN())

// maxDigits is the longest number that is read here. The language lets an interpreter drop further digits.
const maxDigits = 20

func parseNumber(_ *heap, a []item) item {
	text := strings.TrimFunc(a[0].Text, chars.IsJavaScriptSpace)
	switch first, _ := utf8.DecodeRuneInString(text); {
	case text == "":
		return subset.OfFloat(0)
	case unicode.IsLetter(first) && first != 'I':
		return nan
	case len(text) > maxDigits:
		return subset.Declined
	}
	return subset.ParseDecimal(text)
}

// cutSign returns the sign of a number, which may follow spaces, and the rest.
func cutSign(text string) (sign float64, rest string) {
	text = strings.TrimLeftFunc(text, chars.IsJavaScriptSpace)
	if rest, isNegative := strings.CutPrefix(text, "-"); isNegative {
		return -1, rest
	}
	return 1, strings.TrimPrefix(text, "+")
}

func parseInt(_ *heap, a []item) item {
	sign, text := cutSign(a[0].Text)
	base := int64(10)
	if len(a) > 1 {
		base = a[1].Int()
	}
	if base < 2 || base > 36 || len(text) > 1 && text[0] == '0' && text[1]|0x20 == 'x' {
		return subset.Declined
	}
	n, count := int64(0), 0
	for ; count < len(text); count++ {
		digit := int64(strings.IndexRune(digits+"abcdefghijklmnopqrstuvwxyz", unicode.ToLower(rune(text[count]))))
		if digit < 0 || digit >= base {
			break
		} else if n = n*base + digit; n > ir.MaxExact {
			return subset.Declined
		}
	}
	if count == 0 {
		return nan
	}
	return subset.OfFloat(sign * float64(n))
}

func parseFloat(_ *heap, a []item) item {
	sign, text := cutSign(a[0].Text)
	rest := strings.TrimLeft(text, digits)
	rest = strings.TrimLeft(strings.TrimPrefix(rest, "."), digits)
	switch read := text[:len(text)-len(rest)]; {
	case len(read) > maxDigits || strings.IndexAny(rest, "eEI") == 0:
		return subset.Declined
	case read == "" || read == ".":
		return nan
	default:
		return subset.OfFloat(sign * subset.ParseDecimal(read).Float())
	}
}
