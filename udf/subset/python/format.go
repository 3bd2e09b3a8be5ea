package python

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/udf/subset"
)

// appendStr appends what str gives for a Bool, a number, a Str or None.
func appendStr(dst []byte, it item) []byte {
	switch size := math.Abs(it.Float()); {
	case it.Kind == subset.Str:
		return append(dst, it.Text...)
	case it.Kind == subset.Null:
		return append(dst, "None"...)
	case it.Kind == subset.Bool:
		return append(dst, [...]string{"False", "True"}[it.Bits]...)
	case it.Kind == subset.Int:
		return strconv.AppendInt(dst, it.Int(), 10)
	case math.IsNaN(size):
		return append(dst, "nan"...)
	case math.IsInf(size, 1):
		return append(dst, strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(it.Float(), 'f', 0, 64), "+"))...)
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.AppendFloat(dst, it.Float(), 'e', -1, 64)
	case size == math.Trunc(size):
		return strconv.AppendFloat(dst, it.Float(), 'f', 1, 64)
	}
	return strconv.AppendFloat(dst, it.Float(), 'f', -1, 64)
}

// spec is a format specification. Its precision is -1 if there is none.
type spec struct {
	fill, align, sign, grouping, kind string
	width, precision                  int
}

var syntaxes = sync.OnceValue(func() (s struct{ spec, printf, field *regexp.Regexp }) {
	s.spec = regexp.MustCompile(`^(?:(.)?([<>^]))?([-+ ]?)(0?)(\d{0,4})([,_]?)(?:\.(\d{1,2}))?([sdxXobfe%]?)$`)
	s.printf = regexp.MustCompile(`%(-?)([+ ]?)(0?)([1-9]\d{0,3})?(\.\d{1,2})?([sdixXofe])|%%?`)
	s.field = regexp.MustCompile(`\{\{|\}\}|\{(\w*)(?::([^{}]*))?\}|[{}]`)
	return s
})

// formatValue is Python's format.
func formatValue(c *compiler, v *value, text string) *value {
	if text == "" {
		return c.Apply("str", v)
	}
	found := syntaxes().spec.FindStringSubmatch(text)
	if found == nil || found[4] != "" && (found[2] != "" || found[6] != "") {
		c.Refuse("it uses an unusual format")
	}
	s := spec{fill: cmp.Or(found[1], " "), align: found[2], sign: found[3], grouping: found[6], kind: found[8]}
	if found[4] != "" {
		s.fill, s.align = "0", "="
	}
	s.width, _ = strconv.Atoi(found[5]) // they are digits, or missing
	s.precision, _ = strconv.Atoi(cmp.Or(found[7], "-1"))
	return c.Host(c.TextOf(v, subset.Text(s.fill)), s.apply, v)
}

func (s spec) apply(h *heap, a []item) item {
	it := a[0]
	if it.Kind == subset.Str {
		if s.kind != "" && s.kind != "s" || s.sign+s.grouping != "" || s.align == "=" {
			return subset.Declined
		}
		if s.precision >= 0 {
			it.Text = it.Text[:h.Offset(it.Text, int64(s.precision))]
		}
		return s.pad(h, it.Text, cmp.Or(s.align, "<"))
	}
	var buffer [64]byte
	number := s.appendNumber(buffer[:0], it)
	if number == nil {
		return subset.Declined
	}
	sign := strings.TrimPrefix(s.sign, "-")
	if number[0] == '-' {
		sign, number = "-", number[1:]
	}
	text := h.Build(func(dst []byte) []byte {
		dst = append(dst, sign...)
		if s.align == "=" {
			for range s.width - len(sign) - len(number) {
				dst = append(dst, '0')
			}
		}
		if s.grouping == "" {
			return append(dst, number...)
		}
		whole := len(number) - len(bytes.TrimLeft(number, digits))
		for i, digit := range number {
			if i > 0 && i < whole && (whole-i)%3 == 0 {
				dst = append(dst, s.grouping...)
			}
			dst = append(dst, digit)
		}
		return dst
	})
	return s.pad(h, text.Text, s.align)
}

// appendNumber returns nil for what the specification does not fit.
func (s spec) appendNumber(dst []byte, it item) []byte {
	f, precision := it.Float(), s.precision
	if precision < 0 {
		precision = 6
	}
	if s.kind == "%" {
		f *= 100
	}
	switch {
	case it.Kind&(subset.Bool|subset.Int|subset.Float) == 0 || math.IsNaN(f) || math.IsInf(f, 0) || s.kind == "s":
	case s.kind == "f" || s.kind == "e":
		return strconv.AppendFloat(dst, f, s.kind[0], precision, 64)
	case s.kind == "%":
		return append(strconv.AppendFloat(dst, f, 'f', precision, 64), '%')
	case s.precision >= 0:
	case it.Kind == subset.Float && s.kind == "":
		return appendStr(dst, it)
	case it.Kind == subset.Float:
	case s.kind == "" || s.kind == "d":
		return strconv.AppendInt(dst, it.Int(), 10)
	case s.grouping != "":
	case s.kind == "X":
		return bytes.ToUpper(strconv.AppendInt(dst, it.Int(), 16))
	default:
		return strconv.AppendInt(dst, it.Int(), bases[s.kind])
	}
	return nil
}

var bases = map[string]int{"x": 16, "o": 8, "b": 2}

func (s spec) pad(h *heap, text, align string) item {
	share := subset.PadBefore
	switch align {
	case "<":
		share = subset.PadAfter
	case "^":
		share = func(missing int) int { return missing / 2 }
	}
	return h.Pad(text, int64(s.width), s.fill, share)
}

// interpolate joins a template's text with what field makes of each match of syntax.
func interpolate(c *compiler, template string, syntax *regexp.Regexp, field func(found []string) *value) *value {
	var joined []*value
	copied := 0
	for _, span := range syntax.FindAllStringIndex(template, -1) {
		joined = append(joined, subset.Text(template[copied:span[0]]), field(syntax.FindStringSubmatch(template[span[0]:])))
		copied = span[1]
	}
	return c.Concat(append(joined, subset.Text(template[copied:]))...)
}

// printf is the operator % on a string.
func printf(c *compiler, template string, args []*value) *value {
	result := interpolate(c, template, syntaxes().printf, func(found []string) *value {
		left, sign, zero, kind := found[1], found[2], found[3], found[6]
		if found[0] == "%%" {
			return subset.Text("%")
		} else if kind == "" || len(args) == 0 {
			c.Refuse("it uses an unusual format")
		}
		arg, align := args[0], ">"
		switch args = args[1:]; kind {
		case "s":
			arg, sign, zero = c.Apply("str", arg), "", ""
		case "d", "i":
			c.Guard(c.Is(arg, ^subset.Str))
			arg, kind = c.Apply("int", arg), "d"
		}
		if left != "" {
			align, zero = "<", ""
		} else if zero != "" {
			align = ""
		}
		return formatValue(c, arg, align+sign+zero+found[4]+found[5]+kind)
	})
	if len(args) > 0 {
		c.Refuse("a format has too many arguments")
	}
	return result
}

// format is the method of a string.
func format(c *compiler, template *value, args []*value, keywords map[string]*value) *value {
	text, _ := template.Const()
	if text.Kind != subset.Str {
		c.Refuse("a format is not constant")
	}
	counted, isNumbered := 0, false
	return interpolate(c, text.Text, syntaxes().field, func(found []string) *value {
		if found[0] == "{{" || found[0] == "}}" {
			return subset.Text(found[0][1:])
		}
		arg := keywords[found[1]]
		place, err := strconv.Atoi(cmp.Or(found[1], strconv.Itoa(counted)))
		if err == nil && place < len(args) {
			if arg = args[place]; found[1] == "" {
				counted++
			} else {
				isNumbered = true
			}
		}
		if arg == nil || len(found[0]) == 1 || isNumbered && counted > 0 {
			c.Refuse("it uses an unusual format")
		}
		return formatValue(c, arg, found[2])
	})
}
