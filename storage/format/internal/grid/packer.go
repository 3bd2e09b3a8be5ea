package grid

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// plan is a nested type, laid out for a packer.
type plan struct {
	t     types.Type
	key   string // of a field, in quotes
	parts []plan
}

func planOf(t types.Type) plan {
	p := plan{t: t}
	switch t.Kind {
	case types.KindArray:
		p.parts = []plan{planOf(t.Elem())}
	case types.KindStruct:
		for _, field := range t.Fields() {
			part := planOf(field.Type)
			part.key = string(jsonb.AppendString(nil, field.Name))
			p.parts = append(p.parts, part)
		}
	}
	return p
}

// packer writes JSON, whose syntax the scanner has checked, straight into the heap of a nested vector. It knows the
// usual case: keys in the order of the fields, plain strings and numbers. It hands any other value to the general reader.
//
// Its methods take the position of a value and return the position after it, or unreadable.
type packer struct {
	*Converter
	data []byte // with its padding
	out  []byte
}

const unreadable = -1

// nestedColumn reads a column of JSON arrays or objects.
func (c *Converter) nestedColumn(slot int) *vector.Vector {
	g, t := c.grid, c.Columns[slot].Type
	if c.plans == nil {
		c.plans = make([]plan, len(c.Columns))
	}
	if c.plans[slot].t != t {
		c.plans[slot] = planOf(t)
	}
	p := packer{Converter: c, data: g.Data[:len(g.Data)+Padding], out: c.packed[:0]}
	offsets := make([]int32, len(g.Rows)+1)
	var valid vector.Validity
	for row := range g.Rows {
		cell := g.cells[row*g.width+slot]
		if cell.Kind != Bare || !utf8.Valid(p.data[cell.Start:cell.End]) || p.parts(&c.plans[slot], int(cell.Start)) == unreadable {
			d := c.datum(row, slot)
			if p.out = append(p.out[:offsets[row]], d.Bytes...); d.Null {
				valid.SetNull(row, len(g.Rows))
			}
		}
		offsets[row+1] = int32(len(p.out))
	}
	c.packed = p.out
	return vector.OfStrings(t, vector.Strings{Offsets: offsets, Heap: append([]byte(nil), p.out...)}, valid)
}

// skip passes white space and separators.
func (p *packer) skip(pos int) int {
	for c := p.data[pos]; c <= ' ' || c == ',' || c == ':'; c = p.data[pos] {
		pos++
	}
	return pos
}

// parts appends the elements of an array or the fields of a struct, if they are written in the usual way.
func (p *packer) parts(plan *plan, pos int) int {
	switch first := p.data[pos]; {
	case first == '[' && plan.t.Kind == types.KindArray:
		for pos = p.skip(pos + 1); p.data[pos] != ']'; pos = p.skip(pos) {
			if pos = p.value(&plan.parts[0], pos); pos == unreadable {
				return unreadable
			}
		}
	case first == '{' && plan.t.Kind == types.KindStruct:
		pos = p.skip(pos + 1)
		for i := range plan.parts {
			field := &plan.parts[i]
			if end := pos + len(field.key); end > len(p.data) || string(p.data[pos:end]) != field.key {
				p.out = codec.AppendValue(p.out, field.t, types.Null)
			} else if pos = p.value(field, p.skip(end)); pos == unreadable {
				return unreadable
			} else {
				pos = p.skip(pos)
			}
		}
		if p.data[pos] != '}' {
			return unreadable
		}
	default:
		return unreadable
	}
	return pos + 1
}

// value appends one part of a nested value.
func (p *packer) value(plan *plan, pos int) int {
	switch first := p.data[pos]; {
	case first == '"' && plan.t == types.Text:
		if end := stringStop(p.data, pos+1); p.data[end] == '"' {
			p.out = codec.AppendString(p.out, vector.View(p.data[pos+1:end]))
			return end + 1
		}
	case plan.parts != nil:
		start := len(p.out)
		p.out = codec.OpenNested(p.out)
		if end := p.parts(plan, pos); end != unreadable {
			p.out = codec.CloseNested(p.out, start)
			return end
		}
		p.out = p.out[:start]
	case first <= '9' && first != '"':
		if end := p.number(plan.t, pos); end != unreadable {
			return end
		}
	}
	d, err := p.nested(plan.t, vector.View(p.data[pos:]))
	if err != nil {
		return unreadable
	}
	p.out = codec.AppendValue(p.out, plan.t, d)
	return len(p.data) - p.json.Unread()
}

func (p *packer) number(t types.Type, pos int) int {
	end := pos + 1
	for c := p.data[end]; c > ',' && c != ']' && c != '}' || c == '+'; c = p.data[end] {
		end++
	}
	text := vector.View(p.data[pos:end])
	switch t.Kind {
	case types.KindBigInt, types.KindInteger:
		if n, _, ok := plainDecimal(text, 0); ok && (t.Kind == types.KindBigInt || int64(int32(n)) == n) {
			p.out = codec.AppendInteger(p.out, n)
			return end
		}
	case types.KindDouble:
		if f, ok := usualDouble(text, '.'); ok && (!p.Guesses.active || plainlyFits(t.Kind, text) || p.checkValue(t, text, Bare) == nil) {
			p.out = codec.AppendValue(p.out, t, types.NewFloat(f))
			return end
		}
	}
	return unreadable
}

// stringStop returns the position of the first quote or backslash in padded data, from pos on.
func stringStop(data []byte, pos int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; ; pos += 8 {
		word := binary.LittleEndian.Uint64(data[pos:])
		quotes, backslashes := word^ones*'"', word^ones*'\\'
		if found := ((quotes-ones)&^quotes | (backslashes-ones)&^backslashes) & highs; found != 0 {
			return pos + bits.TrailingZeros64(found)/8
		}
	}
}
