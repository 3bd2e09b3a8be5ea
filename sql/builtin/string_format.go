package builtin

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// printer is the state of a function that builds text from arguments of any types.
type printer struct {
	env   *Env
	types []types.Type
	args  []types.Datum
	out   []byte
	field []byte
}

// printing is the body of such a function. Returning errNull makes the result NULL.
func printing(f func(*printer) error) body {
	return stateful(func(argTypes []types.Type) body {
		p := printer{types: argTypes}
		return datums(func(env *Env, args []types.Datum) (types.Datum, error) {
			p.env, p.args, p.out = env, args, p.out[:0]
			err := f(&p)
			return types.NewString(vector.View(p.out)), err
		})
	}).stable()
}

// text returns argument i as it prints, or nothing for NULL. The result lasts until the next call.
func (p *printer) text(i int) string {
	if p.args[i].Null {
		return ""
	}
	p.field = textform.Append(p.field[:0], p.types[i], p.args[i], p.env.Zone)
	return vector.View(p.field)
}

// cast returns argument i as a cast to text gives it, which spells out a boolean.
func (p *printer) cast(i int) string {
	if p.types[i].Kind == types.KindBoolean {
		return strconv.FormatBool(p.args[i].Bool())
	}
	return p.text(i)
}

func defineFormatting(r *registry) {
	const (
		joinDoc    = "Joins text and a value of any other type."
		formatDoc  = "Formats values by %s, %I (a name) and %L (a literal), with optional positions and widths."
		literalDoc = "A value as a quoted SQL literal."
		nullDoc    = "Like quote_literal, but NULL gives the word NULL."
	)
	text, anything := types.Text, types.Unknown
	r.def("||", takes(text, anything), text, printing((*printer).joinPair), joinDoc)
	r.def("||", takes(anything, text), text, printing((*printer).joinPair), joinDoc)
	r.def("concat", takes(anything), text, printing(func(p *printer) error { return p.join(0, "") }),
		"Joins the text of all arguments that are not NULL.").variadic()
	r.def("concat_ws", takes(text, anything), text, printing(func(p *printer) error {
		if p.args[0].Null {
			return errNull
		}
		return p.join(1, p.args[0].Bytes)
	}), "Like concat, with the first argument as a separator.").variadic()
	r.def("format", takes(text), text, printing((*printer).format), formatDoc)
	r.def("format", takes(text, anything), text, printing((*printer).format), formatDoc).variadic()

	r.def("quote_ident", takes(text), text, rewriting(lexer.AppendName), "A name, in double quotes if it needs them.")
	r.def("quote_literal", takes(text), text, rewriting(appendQuotedLiteral), literalDoc)
	r.def("quote_literal", takes(anything), text, printing(func(p *printer) error {
		if p.args[0].Null {
			return errNull
		}
		return p.quoteNullable()
	}), literalDoc)
	r.def("quote_nullable", takes(text), text, printing((*printer).quoteNullable), nullDoc).volatility(Immutable)
	r.def("quote_nullable", takes(anything), text, printing((*printer).quoteNullable), nullDoc)
}

func (p *printer) joinPair() error {
	if p.args[0].Null || p.args[1].Null {
		return errNull
	}
	p.out = append(p.out, p.cast(0)...)
	p.out = append(p.out, p.cast(1)...)
	return nil
}

func (p *printer) join(first int, separator string) error {
	before := ""
	for i := first; i < len(p.args); i++ {
		if !p.args[i].Null {
			p.out, before = append(append(p.out, before...), p.text(i)...), separator
		}
		if len(p.out) > vector.MaxHeapBytes {
			return errTextTooLong
		}
	}
	return nil
}

func (p *printer) quoteNullable() error {
	p.out = appendNullable(p.out, p.cast(0), p.args[0].Null)
	return nil
}

func appendNullable(dst []byte, s string, null bool) []byte {
	if null {
		return append(dst, "NULL"...)
	}
	return appendQuotedLiteral(dst, s)
}

func appendQuotedLiteral(dst []byte, s string) []byte {
	if strings.Contains(s, `\`) {
		dst, s = append(dst, 'E'), strings.ReplaceAll(s, `\`, `\\`)
	}
	return lexer.AppendQuoted(dst, s, `'`)
}

func badSpecifier(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...).WithHint(`For a single "%%" use "%%%%".`)
}

// formatter reads the specifiers of format(): %[position$][-][width | * | *position$]type.
type formatter struct {
	*printer
	rest string
	last int // the argument used last
	err  error
}

func (p *printer) format() error {
	if p.args[0].Null {
		return errNull
	}
	f := formatter{printer: p, rest: p.args[0].Bytes}
	for f.err == nil {
		literal, rest, found := strings.Cut(f.rest, "%")
		if p.out, f.rest = append(p.out, literal...), rest; !found {
			break
		}
		if f.accept("%") {
			p.out = append(p.out, '%')
		} else {
			f.specifier()
		}
	}
	return f.err
}

func (f *formatter) fail(err error) { f.err = cmp.Or(f.err, err) }

func (f *formatter) accept(sign string) (ok bool) {
	f.rest, ok = strings.CutPrefix(f.rest, sign)
	return ok
}

func (f *formatter) number() (n int, ok bool) {
	rest := strings.TrimLeft(f.rest, "0123456789")
	digits := f.rest[:len(f.rest)-len(rest)]
	if f.rest = rest; digits == "" {
		return 0, false
	}
	if n, _ = strconv.Atoi(digits); n > math.MaxInt32 {
		f.fail(sqlerr.New(sqlerr.NumericValueOutOfRange, "number is out of range"))
	}
	return n, true
}

// position reads n$ if that comes next, and otherwise returns 0.
func (f *formatter) position() int {
	before := f.rest
	n, ok := f.number()
	if !ok || !f.accept("$") {
		f.rest = before
		return 0
	}
	if n == 0 {
		f.fail(sqlerr.New(sqlerr.InvalidParameterValue, "format specifies argument 0, but arguments are numbered from 1"))
	}
	return n
}

// argument returns the index of the argument at a position, or of the next one for 0.
func (f *formatter) argument(position int) int {
	if f.last = cmp.Or(position, f.last+1); f.last >= len(f.args) {
		f.fail(sqlerr.New(sqlerr.InvalidParameterValue, "too few arguments for format()"))
		return 0
	}
	return f.last
}

func (f *formatter) width() int {
	if !f.accept("*") {
		n, _ := f.number()
		return n
	}
	i := f.argument(f.position())
	if f.args[i].Null {
		return 0
	}
	d, err := textform.Parse(types.Integer, f.text(i), nil)
	f.fail(err)
	return int(d.Int())
}

func (f *formatter) specifier() {
	position, alignLeft := f.position(), false
	for f.accept("-") {
		alignLeft = true
	}
	width := f.width()
	kind, size := utf8.DecodeRuneInString(f.rest)
	if f.rest = f.rest[size:]; size == 0 {
		f.fail(badSpecifier("unterminated format() type specifier"))
	} else if !strings.ContainsRune("sIL", kind) {
		f.fail(badSpecifier("unrecognized format() type specifier \"%c\"", kind))
	}
	i := f.argument(position)
	s := f.text(i)
	switch {
	case kind == 'L':
		s = string(appendNullable(nil, s, f.args[i].Null))
	case kind == 'I' && f.args[i].Null:
		f.fail(sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier"))
	case kind == 'I':
		s = string(lexer.AppendName(nil, s))
	}
	if len(f.out) > vector.MaxHeapBytes {
		f.fail(errTextTooLong)
	}
	if f.err == nil {
		f.out, f.err = appendPadded(f.out, s, max(width, -width, utf8.RuneCountInString(s)), " ", !alignLeft && width > 0)
	}
}
