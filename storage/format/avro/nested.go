package avro

import (
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// way is how a part of a nested value is read. The common ones go without a Datum or a call.
type way uint8

const (
	byReader way = iota
	asLong
	asText
	asNested
)

// readPart turns one part of a nested value from Avro's encoding into that of package codec.
type readPart struct {
	way      way
	optional bool
	null     byte // as in a step
	typ      types.Type
	read     reader
	// parts are a struct's fields, an array's element, or a map's key and value.
	parts []readPart
}

// nested is for a record, an array or a map, and its own type.
func (v *values) nested(n *node, t types.Type) readPart {
	fields := n.fields
	switch {
	case n.logical == pairs:
		fields = n.item.fields
	case n.kind == kindMap:
		fields = []field{{node: mapKey}, {node: n.item}}
	case n.kind == kindArray:
		fields = []field{{node: n.item}}
	}
	whole := readPart{way: asNested, typ: t}
	for i, f := range fields {
		s, p := stepOver(f.node), readPart{typ: t.Fields()[i].Type}
		switch {
		case s.kind == kindLong && p.typ == types.BigInt:
			p.way = asLong
		case s.kind == kindString && p.typ == types.Text:
			p.way = asText
		case s.kind != kindUnion && p.typ.IsNested() && s.node.isComposite():
			p = v.nested(s.node, p.typ)
		default:
			p.read = v.reader(s.node, p.typ)
		}
		p.optional, p.null = s.optional, s.null
		whole.parts = append(whole.parts, p)
	}
	return whole
}

// appendNested appends the bytes of a nested value.
func (v *values) appendNested(dst []byte, whole *readPart, pos int) ([]byte, int) {
	if whole.typ.Kind == types.KindStruct {
		return v.appendParts(dst, whole.parts, pos)
	}
	start := len(dst)
	for v.data[pos] != 0 {
		var count int64
		if count, pos = readCount(v.data, pos); count == 0 {
			pos-- // the end, in more bytes than it needs
			break
		}
		for range count {
			if dst, pos = v.appendParts(dst, whole.parts, pos); len(dst) > maxValueBytes {
				dst = dst[:start]
				v.check(types.Null, errValueSize)
			}
		}
	}
	if whole.typ.Kind == types.KindMap && v.err == nil {
		v.pairs = append(v.pairs[:0], dst[start:]...)
		if sorted, err := codec.AppendMap(dst[:start], whole.typ, vector.View(v.pairs), true); err == nil {
			dst = sorted
		} else {
			v.check(types.Null, err)
		}
	}
	return dst, pos + 1
}

func (v *values) appendParts(dst []byte, parts []readPart, pos int) ([]byte, int) {
	data := v.data
	for i := range parts {
		p := &parts[i]
		if p.optional {
			if pos++; data[pos-1] == p.null {
				dst = codec.AppendValue(dst, p.typ, types.Null)
				continue
			}
		}
		switch p.way {
		case asLong:
			var number int64
			number, pos = readLong(data, pos)
			dst = codec.AppendInteger(dst, number)
		case asText:
			var content []byte
			if content, pos = readBytes(data, pos); !isShortASCII(content) {
				v.check(text(vector.View(content)))
			}
			dst = codec.AppendString(dst, vector.View(content))
		case asNested:
			start := len(dst)
			dst, pos = v.appendNested(codec.OpenNested(dst), p, pos)
			dst = codec.CloseNested(dst, start)
		default:
			var d types.Datum
			d, pos = p.read(pos)
			dst = codec.AppendValue(dst, p.typ, d)
		}
	}
	return dst, pos
}

// isShortASCII passes most text more quickly than the full check does.
func isShortASCII(b []byte) bool {
	const short = 24
	if len(b) > short {
		return false
	}
	var high byte
	for _, c := range b {
		high |= c | (c - 1) // so that a NUL counts too
	}
	return high < utf8.RuneSelf
}
