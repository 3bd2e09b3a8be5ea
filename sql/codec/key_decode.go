package codec

import (
	"bytes"
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// KeysAreExact reports whether keys of the given types keep their values, as equal values of those types are identical.
func KeysAreExact(columns []types.Type) bool {
	for _, t := range columns {
		switch t.Layout() {
		case types.LayoutBool, types.LayoutInt16, types.LayoutInt32, types.LayoutInt64:
		default:
			if t.Kind != types.KindText && t.Kind != types.KindBytea {
				return false
			}
		}
	}
	return true
}

// DecodeKeys is DecodeRows for keys that are exact, and of the zero Order. All of them must stay valid until it returns.
func DecodeKeys(columns []types.Type, n int, key func(i int) []byte) vector.Batch {
	rests := make([][]byte, n)
	for i := range rests {
		rests[i] = key(i)
	}
	out := vector.Batch{Columns: make([]*vector.Vector, len(columns)), Len: n}
	for c, t := range columns {
		if t.Layout() == types.LayoutInt64 {
			out.Columns[c] = readInt64Keys(t, rests)
			continue
		}
		out.Columns[c] = vector.Collect(t, n, func(i int) (d types.Datum) {
			d, rests[i] = readKey(t, rests[i])
			return d
		})
	}
	return out
}

// readInt64Keys takes one column from the start of each of keys.
func readInt64Keys(t types.Type, keys [][]byte) *vector.Vector {
	values := make([]int64, len(keys))
	var valid vector.Validity
	for i, key := range keys {
		if key[0] == markValue {
			values[i], keys[i] = int64At(key[1:]), keys[i][9:]
		} else {
			valid.SetNull(i, len(keys))
			keys[i] = keys[i][1:]
		}
	}
	return vector.Of(t, values, valid)
}

func int64At(key []byte) int64 { return int64(binary.BigEndian.Uint64(key) ^ 1<<63) }

// KeyPrefix returns the first columns, which have the given types, of a key that DecodeKeys could read.
func KeyPrefix(columns []types.Type, key []byte) []byte {
	rest := key
	for _, t := range columns {
		_, rest = readKey(t, rest)
	}
	return key[:len(key)-len(rest)]
}

func readKey(t types.Type, key []byte) (d types.Datum, rest []byte) {
	if key[0] != markValue {
		return types.Datum{Null: true}, key[1:]
	}
	switch key = key[1:]; t.Layout() {
	case types.LayoutBool:
		return types.NewBool(key[0] != 0), key[1:]
	case types.LayoutInt16, types.LayoutInt32:
		return types.NewInt(int64(int32(binary.BigEndian.Uint32(key) ^ 1<<31))), key[4:]
	case types.LayoutInt64:
		return types.NewInt(int64At(key)), key[8:]
	}
	var unescaped []byte
	zero := bytes.IndexByte(key, 0)
	for ; key[zero+1] == 0xff; zero = bytes.IndexByte(key, 0) {
		unescaped, key = append(unescaped, key[:zero+1]...), key[zero+2:]
	}
	value := key[:zero]
	if unescaped != nil {
		value = append(unescaped, value...)
	}
	return types.NewString(vector.View(value)), key[zero+2:]
}
