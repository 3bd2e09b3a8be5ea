package glue

import "reflect"

// shape is what saving needs to know of a type, worked out once.
type shape struct {
	reflect.Type
	kind reflect.Kind
	size uintptr
	// flat says that a value is its bytes.
	flat bool
	// parts are the fields of a struct, the key and the value of a map, or the one element.
	parts []shapePart
	// digest tells the type from others, within reason.
	digest uint32
}

type shapePart struct {
	*shape
	offset uintptr
}

var shapes map[reflect.Type]*shape

func shapeOf(t reflect.Type) *shape {
	if s := shapes[t]; s != nil {
		return s
	}
	if shapes == nil {
		shapes = map[reflect.Type]*shape{}
	}
	s := &shape{Type: t, kind: t.Kind(), size: t.Size(), flat: isFlat(t), digest: digestOf(t, 0, map[reflect.Type]bool{})}
	shapes[t] = s
	for part, offset := range partsOf(t) {
		s.parts = append(s.parts, shapePart{shapeOf(part), offset})
	}
	return s
}

func partsOf(t reflect.Type) func(yield func(part reflect.Type, offset uintptr) bool) {
	return func(yield func(reflect.Type, uintptr) bool) {
		switch t.Kind() {
		case reflect.Struct:
			for i := 0; i < t.NumField() && yield(t.Field(i).Type, t.Field(i).Offset); i++ {
				continue
			}
		case reflect.Map:
			_ = yield(t.Key(), 0) && yield(t.Elem(), 0)
		case reflect.Pointer, reflect.Slice, reflect.Array:
			yield(t.Elem(), 0)
		}
	}
}

func isFlat(t reflect.Type) bool {
	if t.Kind() != reflect.Struct && t.Kind() != reflect.Array {
		return t.Kind() <= reflect.Complex128
	}
	for part := range partsOf(t) {
		if !isFlat(part) {
			return false
		}
	}
	return true
}

func digestOf(t reflect.Type, digest uint32, seen map[reflect.Type]bool) uint32 {
	for _, b := range []byte(t.String() + t.Kind().String()) {
		digest = (digest ^ uint32(b)) * 16777619
	}
	if !seen[t] {
		seen[t] = true
		for part := range partsOf(t) {
			digest = digestOf(part, digest, seen)
		}
	}
	return digest
}
