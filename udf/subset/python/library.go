package python

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/udf/subset"
	"github.com/millrace-sql/millrace/udf/subset/pattern"
)

type (
	compiler = subset.Compiler
	heap     = subset.Heap
	item     = subset.Item
)

var dialect = sync.OnceValue(func() *subset.Dialect {
	l := subset.Library{}
	for _, add := range []func(subset.Library){addArithmetic, addComparisons, addMaths, addText, addPatterns, addContainers, addIteration} {
		add(l)
	}
	l.Add("plpy.error,plpy.fatal", "*?+", func(c *compiler, _ []*value) *value { return c.Decline() })
	return &subset.Dialect{Library: l, Key: key}
})

var modules = []string{"math", "re", "string", "plpy"}

const (
	lowerCase, upperCase = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits               = "0123456789"
)

var regexFlags = map[string]pattern.Flags{
	"re.I": pattern.IgnoreCase, "re.IGNORECASE": pattern.IgnoreCase, "re.M": pattern.Multiline, "re.MULTILINE": pattern.Multiline,
	"re.S": pattern.DotAll, "re.DOTALL": pattern.DotAll, "re.A": pattern.ASCII, "re.ASCII": pattern.ASCII,
}

var constants = sync.OnceValue(func() map[string]item {
	return map[string]item{
		"__name__": subset.OfText("__body__"),
		"math.pi":  subset.OfFloat(math.Pi), "math.tau": subset.OfFloat(2 * math.Pi), "math.e": subset.OfFloat(math.E),
		"math.inf": subset.OfFloat(math.Inf(1)), "math.nan": subset.OfFloat(math.NaN()),
		"string.ascii_lowercase": subset.OfText(lowerCase), "string.ascii_uppercase": subset.OfText(upperCase),
		"string.ascii_letters": subset.OfText(lowerCase + upperCase), "string.digits": subset.OfText(digits),
		"string.hexdigits": subset.OfText(digits + "abcdefABCDEF"), "string.whitespace": subset.OfText(" \t\n\r\v\f"),
		"string.punctuation": subset.OfText("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"),
	}
})

// lookUp returns a built-in, a module or a member of one, or nil.
func lookUp(name string) *value {
	if constant, found := constants()[name]; found {
		return subset.Constant(constant)
	} else if flag, isFlag := regexFlags[name]; isFlag {
		return subset.NewStatic(flag)
	}
	if method, isMethod := strings.CutPrefix(name, "str."); isMethod && dialect().Library["."+method] != nil {
		return subset.NewStatic(stringMethod("." + method))
	}
	if dialect().Library[name] != nil || slices.Contains(modules, name) {
		return subset.NewStatic(subset.Builtin(name))
	}
	return nil
}

// stringMethod is one that is named through its class, as in map(str.strip, parts).
type stringMethod string

func (m stringMethod) Call(c *compiler, args []*value) *value {
	if len(args) > 0 {
		c.Guard(c.Is(args[0], subset.Str))
	}
	return c.Apply(string(m), args...)
}

// key makes True, 1 and 1.0 one key, as they are equal.
func key(h *heap, it item) item {
	switch f := it.Float(); it.Kind {
	case subset.Str, subset.Int:
		return it
	case subset.Null:
		return item{Kind: subset.Null}
	case subset.Bool:
		return subset.OfInt(it.Int())
	case subset.Float:
		if f == math.Trunc(f) && math.Abs(f) < 1<<63 {
			return subset.OfInt(int64(f))
		} else if math.Abs(f) < 1<<63 {
			return it
		}
	case subset.Tuple:
		var encoded []byte
		for _, part := range h.Scan(it) {
			if part.Kind == subset.Tuple {
				return subset.Declined
			} else if part = key(h, part); part.Kind == 0 || !h.Afford(1, len(part.Text)) {
				return subset.Declined
			}
			encoded = append(binary.AppendUvarint(append(encoded, byte(part.Kind)), part.Bits+uint64(len(part.Text))), part.Text...)
		}
		return item{Kind: subset.Tuple, Text: string(encoded)}
	default:
	}
	return subset.Declined
}
