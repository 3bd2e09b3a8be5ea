package javascript

import (
	"math"
	"strings"
	"unicode"

	"github.com/millrace-sql/millrace/udf/subset"
	"github.com/millrace-sql/millrace/udf/subset/chars"
)

// counting returns op with its numbers as integers, and without an undefined at the end.
func counting(op subset.Op) subset.Op {
	return func(c *compiler, a []*value) *value {
		var converted []*value
		for _, arg := range a {
			if arg.Kind != subset.Undefined {
				converted = append(converted, integer(c, arg))
			}
		}
		return op(c, converted)
	}
}

// optional returns an argument, or else missing.
func optional(a []*value, i int, missing *value) *value {
	if i < len(a) {
		return a[i]
	}
	return missing
}

func addText(l subset.Library) {
	text := func(f subset.Func) subset.Op { return counting(subset.Hosted(subset.Str, f)) }
	l.Add("[],a binding of an array", "s if", func(c *compiler, a []*value) *value { return c.CharacterOr(a[0], whole(c, a[1]), false, undefined()) })
	l.Add(".charAt", "s if?", counting(func(c *compiler, a []*value) *value {
		return c.CharacterOr(a[0], optional(a, 1, zero), false, subset.Text(""))
	}))
	l.Add(".at", "s if", counting(func(c *compiler, a []*value) *value {
		return c.CharacterOr(a[0], c.FromEnd(a[1], func() *value { return c.Length(a[0]) }), false, undefined())
	}))
	for name, missing := range map[string]func() *value{".charCodeAt": func() *value { return subset.Real(math.NaN()) }, ".codePointAt": undefined} {
		l.Add(name, "s if?", counting(func(c *compiler, a []*value) *value {
			if c.Speculates {
				return c.CharacterOr(a[0], optional(a, 1, zero), true, nil)
			}
			return c.CharacterOr(a[0], optional(a, 1, zero), true, missing())
		}))
	}
	l.Add("String.fromCharCode,String.fromCodePoint", "if", func(c *compiler, a []*value) *value { return c.FromCode(whole(c, a[0]), math.MaxUint16) })

	l.Add(".slice", "sl if? ifu?", counting(func(c *compiler, a []*value) *value { return c.Slice(a[0], optional(a, 1, nil), optional(a, 2, nil)) }))
	l.Add(".substring", "s if ifu?", counting(func(c *compiler, a []*value) *value {
		length := c.Length(a[0])
		one, other := c.Clamp(a[1], zero, length), c.Clamp(optional(a, 2, length), zero, length)
		return c.Part(a[0], c.Clamp(one, zero, other), c.Clamp(one, other, length))
	}))
	l.Add(".substr", "s if ifu?", counting(func(c *compiler, a []*value) *value {
		rest := c.Slice(a[0], a[1], nil)
		length := c.Length(rest)
		return c.Part(rest, zero, c.Clamp(optional(a, 2, length), zero, length))
	}))

	l.Add(".indexOf", "s s if?", counting(subset.Hosted(subset.Int, subset.Index)))
	l.Add(".lastIndexOf", "s s", subset.Hosted(subset.Int, subset.LastIndex))
	l.Add(".includes", "s s", func(c *compiler, a []*value) *value { return c.Contains(a[0], a[1]) })
	l.Add(".startsWith", "s s", func(c *compiler, a []*value) *value { return c.HasAffix(a[0], a[1], false) })
	l.Add(".endsWith", "s s", func(c *compiler, a []*value) *value { return c.HasAffix(a[0], a[1], true) })

	l.Add(".toLowerCase", "s", text(subset.ToCase(unicode.LowerCase)))
	l.Add(".toUpperCase", "s", text(subset.ToCase(unicode.UpperCase)))
	for name, trim := range map[string]func(string, func(rune) bool) string{".trim": strings.TrimFunc, ".trimStart": strings.TrimLeftFunc, ".trimEnd": strings.TrimRightFunc} {
		l.Add(name, "s", text(func(_ *heap, a []item) item { return subset.OfText(trim(a[0].Text, chars.IsJavaScriptSpace)) }))
	}
	for name, share := range map[string]func(int) int{".padStart": subset.PadBefore, ".padEnd": subset.PadAfter} {
		pad := text(func(h *heap, a []item) item { return h.Pad(a[0].Text, a[1].Int(), a[2].Text, share) })
		l.Add(name, "s if s?", func(c *compiler, a []*value) *value {
			return pad(c, []*value{a[0], a[1], optional(a, 2, subset.Text(" "))})
		})
	}
	l.Add(".repeat", "s if", func(c *compiler, a []*value) *value {
		c.Guard(c.Within(integer(c, a[1]), subset.Number(math.MaxInt32)))
		return text(subset.Repeat)(c, a)
	})
	l.Add(".concat", "s s+", func(c *compiler, a []*value) *value { return c.Concat(a...) })
	for name, count := range map[string]int{".replace": 1, ".replaceAll": -1} {
		l.Add(name, "s s s", text(func(h *heap, a []item) item {
			if strings.Contains(a[2].Text, "$") {
				return subset.Declined
			}
			return h.Replace(a[0].Text, a[1].Text, a[2].Text, count)
		}))
	}
	l.Add(".split", "s s", subset.Splitting(subset.List, func(h *heap, a []item, add func(string)) {
		if a[1].Text == "" {
			h.CheckUnits(a[0].Text)
		}
		for piece := range strings.SplitSeq(a[0].Text, a[1].Text) {
			add(piece)
		}
	}))
	l.Add(".split", "s sr i", func(c *compiler, a []*value) *value {
		c.Guard(c.Within(a[2], subset.Number(math.MaxUint32)))
		return c.Slice(c.Apply(".split", a[:2]...), nil, a[2])
	})
	l.Add("the property length", "sl", func(c *compiler, a []*value) *value { return c.Length(a[0]) })
}
