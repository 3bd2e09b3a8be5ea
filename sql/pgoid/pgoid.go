// Package pgoid gives the SQL types the numbers by which PostgreSQL's protocol
// and its catalog know them.
//
// A type that PostgreSQL lacks, a struct or a map, is presented as text. Some
// that Millrace lacks, such as json and oid, are read as the nearest that it has.
package pgoid

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// Entry is a row of PostgreSQL's pg_type, other than that of an array.
type Entry struct {
	// Name is the one-word name, and SQLName the one that format_type gives.
	Name, SQLName string
	OID, ArrayOID uint32
	// Size is that of a binary value, or -1 if it varies.
	Size int16
	// Type holds the values.
	Type types.Type
}

// The OIDs of the types that are not the first choice for any of ours.
const (
	Char    = 18
	Name    = 19
	OID     = 26
	JSON    = 114
	Unknown = 705
	BPChar  = 1042
	Varchar = 1043
	Record  = 2249
	Void    = 2278
	UUID    = 2950
)

// Entries lists the types. Of those that share a Type, the first stands for it.
var Entries = []Entry{
	{"bool", "boolean", 16, 1000, 1, types.Boolean},
	{"bytea", "bytea", 17, 1001, -1, types.Bytea},
	{"int8", "bigint", 20, 1016, 8, types.BigInt},
	{"int2", "smallint", 21, 1005, 2, types.SmallInt},
	{"int4", "integer", 23, 1007, 4, types.Integer},
	{"text", "text", 25, 1009, -1, types.Text},
	{"float4", "real", 700, 1021, 4, types.Real},
	{"float8", "double precision", 701, 1022, 8, types.Double},
	{"date", "date", 1082, 1182, 4, types.Date},
	{"time", "time without time zone", 1083, 1183, 8, types.Time},
	{"timestamp", "timestamp without time zone", 1114, 1115, 8, types.Timestamp},
	{"timestamptz", "timestamp with time zone", 1184, 1185, 8, types.TimestampTZ},
	{"interval", "interval", 1186, 1187, 16, types.Interval},
	{"numeric", "numeric", 1700, 1231, -1, types.Numeric},
	{"jsonb", "jsonb", 3802, 3807, -1, types.JSONB},
	{"varchar", "character varying", Varchar, 1015, -1, types.Text},
	{"bpchar", "character", BPChar, 1014, -1, types.Text},
	{"char", `"char"`, Char, 1002, 1, types.Text},
	{"name", "name", Name, 1003, 64, types.Text},
	{"uuid", "uuid", UUID, 2951, 16, types.Text},
	{"oid", "oid", OID, 1028, 4, types.BigInt},
	{"json", "json", JSON, 199, -1, types.JSONB},
}

// lengthWord is what PostgreSQL adds to the modifiers of its types of varying size.
const lengthWord = 4

// scaleMask selects the scale in the modifier of a NUMERIC.
const scaleMask = 1<<11 - 1

// Find returns the entry that has the given OID, as its own or as its array's.
func Find(oid uint32) (_ Entry, ok bool) {
	for _, e := range Entries {
		if e.OID == oid || e.ArrayOID == oid {
			return e, true
		}
	}
	return Entry{}, false
}

// Of returns the OID under which values of t are presented. Arrays of any depth share one.
func Of(t types.Type) uint32 {
	element, _ := t.Innermost()
	e := entryOf(element)
	if t.Kind == types.KindArray {
		return e.ArrayOID
	}
	return e.OID
}

// NameOf returns the typname of t, such as int4, or _int4 for an array.
func NameOf(t types.Type) string {
	element, dimensions := t.Innermost()
	return strings.Repeat("_", min(dimensions, 1)) + entryOf(element).Name
}

func entryOf(t types.Type) Entry {
	if t.Kind == types.KindText && t.Constrained {
		e, _ := Find(Varchar)
		return e
	}
	for _, e := range Entries {
		if e.Type.Kind == t.Kind {
			return e
		}
	}
	return entryOf(types.Text)
}

// Type returns the type that holds the values of an OID. Zero and Unknown leave the type open.
func Type(oid uint32) (_ types.Type, ok bool) {
	e, ok := Find(oid)
	switch {
	case !ok:
		return types.Unknown, oid == 0 || oid == Unknown
	case oid == e.ArrayOID:
		return types.ArrayOf(e.Type), true
	}
	return e.Type, true
}

// Size returns the typlen of t.
func Size(t types.Type) int16 { return entryOf(t).Size }

// Modifier returns the typmod of t, which is -1 if it has none.
func Modifier(t types.Type) int32 {
	switch t, _ = t.Innermost(); {
	case !t.Constrained || t.IsNested():
		return -1
	case t.Kind == types.KindNumeric:
		return (t.Precision<<16 | t.Scale&scaleMask) + lengthWord
	case t.Kind == types.KindText:
		return t.Precision + lengthWord
	}
	return t.Precision
}

// Format returns e's SQLName with a typmod, if that is one which the type can have.
func (e Entry) Format(modifier int64) string {
	switch length := modifier - lengthWord; {
	case e.Type == types.Numeric && length >= 0:
		const sign = 1 << 10 // of the 11 bits of a scale
		return fmt.Sprintf("numeric(%d,%d)", length>>16, (length&scaleMask^sign)-sign)
	case (e.OID == Varchar || e.OID == BPChar) && length > 0:
		return fmt.Sprintf("%s(%d)", e.SQLName, length)
	case (e.Type == types.Time || e.Type.IsTimestamp()) && modifier >= 0:
		return strings.Replace(e.SQLName, " ", fmt.Sprintf("(%d) ", modifier), 1)
	}
	return e.SQLName
}
