package python

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
	"github.com/millrace-sql/millrace/udf/subset/chars"
)

func addText(l subset.Library) {
	plain := func(f subset.Func) subset.Op { return subset.Hosted(subset.Str, f) }
	text := func(f subset.Func) subset.Op { return sized(plain(f)) }
	l.Add("str,"+subset.ToText, "s", subset.First)
	l.Add("str,"+subset.ToText, "bifn", plain(func(h *heap, a []item) item {
		return h.Build(func(dst []byte) []byte { return appendStr(dst, a[0]) })
	}))
	l.Add("format", "* s", func(c *compiler, a []*value) *value {
		spec, isConst := a[1].Const()
		if !isConst {
			c.Refuse("a format is not constant")
		}
		return formatValue(c, a[0], spec.Text)
	})
	for name, letter := range map[string]string{"hex": "x", "oct": "o", "bin": "b"} {
		l.Add(name, "bi", plain(func(_ *heap, a []item) item {
			number, isNegative := strings.CutPrefix(strconv.FormatInt(a[0].Int(), bases[letter]), "-")
			if isNegative {
				return subset.OfText("-0" + letter + number)
			}
			return subset.OfText("0" + letter + number)
		}))
	}
	l.Add("ord", "s", func(c *compiler, a []*value) *value { return c.Code(a[0]) })
	l.Add("chr", "i", func(c *compiler, a []*value) *value { return c.FromCode(a[0], unicode.MaxRune) })
	l.Add("+,+=", "s s", func(c *compiler, a []*value) *value { return c.Concat(a...) })
	l.Add("*,*=", "s bi", text(func(h *heap, a []item) item { return subset.Repeat(h, []item{a[0], subset.OfInt(max(a[1].Int(), 0))}) }))
	l.Add("*,*=", "bi s", func(c *compiler, a []*value) *value { return c.Apply("*", a[1], a[0]) })
	l.Add("[]", "s bi", func(c *compiler, a []*value) *value {
		return c.CharacterOr(a[0], c.FromEnd(c.AsInt(a[1]), func() *value { return c.Length(a[0]) }), false, nil)
	})
	l.Add(".join", "s "+iterables, func(c *compiler, a []*value) *value {
		if a[1].Kind&(subset.List|subset.Tuple) == 0 {
			a = []*value{a[0], c.CollectAll(subset.List, a[1])}
		}
		return text(func(h *heap, a []item) item { return h.Join(h.Scan(a[1]), a[0].Text) })(c, a)
	})
	l.Add(".replace", "s s s i?", text(func(h *heap, a []item) item { return h.Replace(a[0].Text, a[1].Text, a[2].Text, limit(a[3:])) }))

	l.Add(".lower", "s", text(subset.ToCase(unicode.LowerCase)))
	l.Add(".upper", "s", text(subset.ToCase(unicode.UpperCase)))
	l.Add(".casefold", "s", func(c *compiler, a []*value) *value {
		c.Guard(c.Apply(".isascii", a...))
		return c.Apply(".lower", a...)
	})
	for name, begins := range map[string]func(at int, previous rune) bool{
		".capitalize": func(at int, _ rune) bool { return at == 0 },
		".title":      func(_ int, previous rune) bool { return !unicode.IsUpper(previous) && !unicode.IsLower(previous) },
	} {
		l.Add(name, "s", text(func(h *heap, a []item) item {
			return h.Recase(a[0].Text, func(at int, previous rune) int {
				if begins(at, previous) {
					return unicode.TitleCase
				}
				return unicode.LowerCase
			})
		}))
	}

	for name, trim := range map[string]func(string, func(rune) bool) string{".strip": strings.TrimFunc, ".lstrip": strings.TrimLeftFunc, ".rstrip": strings.TrimRightFunc} {
		l.Add(name, "s n?", text(func(_ *heap, a []item) item { return subset.OfText(trim(a[0].Text, chars.IsPythonSpace)) }))
	}
	for name, trim := range map[string]func(string, string) string{
		".strip": strings.Trim, ".lstrip": strings.TrimLeft, ".rstrip": strings.TrimRight, ".removeprefix": strings.TrimPrefix, ".removesuffix": strings.TrimSuffix,
	} {
		l.Add(name, "s s", text(func(_ *heap, a []item) item {
			const maxProduct = 1 << 20 // outside ASCII, each character is looked for among the others
			if len(a[0].Text)*len(a[1].Text) > maxProduct && !vector.IsASCII(a[1].Text) {
				return subset.Declined
			}
			return subset.OfText(trim(a[0].Text, a[1].Text))
		}))
	}
	for name, share := range map[string]func(int) int{".ljust": subset.PadAfter, ".rjust": subset.PadBefore} {
		l.Add(name, "s i s?", text(func(h *heap, a []item) item {
			if len(a) == 2 {
				return h.Pad(a[0].Text, a[1].Int(), " ", share)
			} else if h.Count(a[2].Text) != 1 {
				return subset.Declined
			}
			return h.Pad(a[0].Text, a[1].Int(), a[2].Text, share)
		}))
	}
	l.Add(".zfill", "s i", text(func(h *heap, a []item) item {
		s, width := a[0].Text, max(a[1].Int(), 0)
		if strings.HasPrefix(s, "-") || strings.HasPrefix(s, "+") {
			return subset.OfText(s[:1] + h.Pad(s[1:], width-1, "0", subset.PadBefore).Text)
		}
		return h.Pad(s, width, "0", subset.PadBefore)
	}))
	addSearches(l)
	addSplits(l)
	addClasses(l)
}

// sized declines a count that the interpreter's sizes, which have 32 bits, cannot hold.
func sized(op subset.Op) subset.Op {
	return func(c *compiler, a []*value) *value {
		for _, arg := range a {
			if arg.Kind == subset.Int {
				c.Guard(c.Ints(ir.Equal, c.Ints(ir.Wrap32, arg), arg))
			}
		}
		return op(c, a)
	}
}

// limit returns an optional count of things to do, which is -1 for all.
func limit(optional []item) int {
	if len(optional) == 0 {
		return -1
	}
	return int(max(optional[0].Int(), -1))
}

func addSearches(l subset.Library) {
	l.Add("in", "s s", func(c *compiler, a []*value) *value { return c.Contains(a[1], a[0]) })
	l.Add(".count", "s s", subset.Hosted(subset.Int, func(_ *heap, a []item) item { return subset.OfInt(strings.Count(a[0].Text, a[1].Text)) }))
	l.Add(".find", "s s i?", subset.Hosted(subset.Int, func(h *heap, a []item) item {
		if len(a) > 2 && (a[2].Int() < 0 || a[1].Text == "") {
			return subset.Declined
		}
		return subset.Index(h, a)
	}))
	l.Add(".rfind", "s s", subset.Hosted(subset.Int, subset.LastIndex))
	l.Add(".index", "s s i?", mustFind(".find"))
	l.Add(".rindex", "s s", mustFind(".rfind"))
	for name, has := range map[string]func(s, affix string) bool{".startswith": strings.HasPrefix, ".endswith": strings.HasSuffix} {
		l.Add(name, "s s", func(c *compiler, a []*value) *value { return c.HasAffix(a[0], a[1], name == ".endswith") })
		l.Add(name, "s t", subset.Hosted(subset.Bool, func(h *heap, a []item) item {
			for _, affix := range h.Scan(a[1]) {
				if affix.Kind != subset.Str {
					return subset.Declined
				} else if has(a[0].Text, affix.Text) {
					return subset.OfBool(true)
				}
			}
			return subset.OfBool(false)
		}))
	}
}

func mustFind(find string) subset.Op {
	return func(c *compiler, a []*value) *value { return found(c, c.Apply(find, a...)) }
}

func found(c *compiler, index *value) *value {
	c.Guard(c.Ints(ir.GreaterOrEqual, index, subset.Number(0)))
	return index
}

func splitting(kind subset.Kind, f func(h *heap, a []item, add func(string))) subset.Op {
	return sized(subset.Splitting(kind, f))
}

func addSplits(l subset.Library) {
	l.Add(".splitlines", "s", splitting(subset.List, func(_ *heap, a []item, add func(string)) {
		for rest := a[0].Text; rest != ""; {
			end := strings.IndexAny(rest, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
			if end < 0 {
				end = len(rest)
			}
			_, size := utf8.DecodeRuneInString(rest[end:])
			if add(rest[:end]); strings.HasPrefix(rest[end:], "\r\n") {
				size++
			}
			rest = rest[end+size:]
		}
	}))
	words := splitting(subset.List, func(_ *heap, a []item, add func(string)) {
		rest := a[0].Text
		for count := limit(a[min(2, len(a)):]); ; count-- {
			if rest = strings.TrimLeftFunc(rest, chars.IsPythonSpace); rest == "" {
				return
			}
			end := strings.IndexFunc(rest, chars.IsPythonSpace)
			if end < 0 || count == 0 {
				end = len(rest)
			}
			add(rest[:end])
			rest = rest[end:]
		}
	})
	l.Add(".split", "s n? i?", words)
	l.Add(".split with maxsplit", "s i", func(c *compiler, a []*value) *value { return words(c, []*value{a[0], none(), a[1]}) })
	pieces := splitting(subset.List, func(h *heap, a []item, add func(string)) {
		rest, separator := a[0].Text, a[1].Text
		for count := limit(a[2:]); count != 0 && separator != ""; count-- {
			piece, after, isFound := strings.Cut(rest, separator)
			if !isFound {
				break
			}
			add(piece)
			rest = after
		}
		if add(rest); separator == "" {
			h.GiveUp()
		}
	})
	l.Add(".split", "s s i?", pieces)
	l.Add(".split with maxsplit", "s s i", pieces)
	fromEnd := splitting(subset.List, func(h *heap, a []item, add func(string)) {
		rest, separator := a[0].Text, a[1].Text
		for count := limit(a[2:]); count != 0 && separator != ""; count-- {
			at := strings.LastIndex(rest, separator)
			if at < 0 {
				break
			}
			add(rest[at+len(separator):])
			rest = rest[:at]
		}
		if add(rest); separator == "" {
			h.GiveUp()
		}
	})
	l.Add(".rsplit,.rsplit with maxsplit", "s s i", func(c *compiler, a []*value) *value { return c.Reverse(fromEnd(c, a)) })
	for name, index := range map[string]func(string, string) int{".partition": strings.Index, ".rpartition": strings.LastIndex} {
		l.Add(name, "s s", splitting(subset.Tuple, func(h *heap, a []item, add func(string)) {
			s, separator := a[0].Text, a[1].Text
			at := index(s, separator)
			switch {
			case separator == "":
				h.GiveUp()
			case at < 0 && name == ".partition":
				at, separator = len(s), ""
			case at < 0:
				at, separator = 0, ""
			}
			add(s[:at])
			add(separator)
			add(s[at+len(separator):])
		}))
	}
}

func addClasses(l subset.Library) {
	isNoNumber := func(r rune) bool { return !unicode.IsNumber(r) }
	always, never := func(rune) bool { return true }, func(rune) bool { return false }
	// A string passes if all its characters do, and one is needed. Outside ASCII, only what is sure counts.
	for name, class := range map[string]struct{ passes, isNeeded, isSure func(rune) bool }{
		".isdigit":   {unicode.IsDigit, always, isNoNumber},
		".isdecimal": {unicode.IsDigit, always, chars.IsSettled},
		".isnumeric": {unicode.IsDigit, always, never},
		".isalpha":   {unicode.IsLetter, always, chars.IsSettled},
		".isalnum":   {chars.IsAlphanumeric, always, chars.IsSettled},
		".isspace":   {chars.IsPythonSpace, always, always},
		".isupper":   {func(r rune) bool { return !unicode.IsLower(r) }, unicode.IsUpper, chars.HasPlainCase},
		".islower":   {func(r rune) bool { return !unicode.IsUpper(r) }, unicode.IsLower, chars.HasPlainCase},
	} {
		l.Add(name, "s", func(c *compiler, a []*value) *value {
			return c.Classify(a[0], func(_ *heap, a []item) item {
				hasNeeded := false
				for _, r := range a[0].Text {
					if r >= utf8.RuneSelf && !class.isSure(r) {
						return subset.Declined
					} else if !class.passes(r) {
						return subset.OfBool(false)
					}
					hasNeeded = hasNeeded || class.isNeeded(r)
				}
				return subset.OfBool(hasNeeded)
			})
		})
	}
	l.Add(".isascii", "s", subset.Hosted(subset.Bool, func(_ *heap, a []item) item { return subset.OfBool(vector.IsASCII(a[0].Text)) }))
}
