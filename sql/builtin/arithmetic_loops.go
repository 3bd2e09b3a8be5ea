//nolint:gocritic // a literal is inlined into each, and the instance of a generic function is not
package builtin

// each is small enough to be inlined together with op, which leaves a loop without calls.
func each[T number](out, a, b []T, op func(a, b T) (T, bool)) (ok bool) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if out[i], ok = op(a[i], b[i]); !ok {
			return false
		}
	}
	return true
}

func addInts[T integer](out, a, b []T) bool {
	return each(out, a, b, func(a, b T) (T, bool) { return addInt(a, b) })
}

func subInts[T integer](out, a, b []T) bool {
	return each(out, a, b, func(a, b T) (T, bool) { return subInt(a, b) })
}

func mulInts[T integer](out, a, b []T) bool {
	return each(out, a, b, func(a, b T) (T, bool) { return mulInt(a, b) })
}

func divInts[T integer](out, a, b []T) bool {
	return each(out, a, b, func(a, b T) (T, bool) { return divInt(a, b) })
}

func modInts[T integer](out, a, b []T) bool {
	return each(out, a, b, func(a, b T) (T, bool) { return modInt(a, b) })
}

func addFloats[T float](out, a, b []T) bool {
	return each(out, a, b, func(a, b T) (T, bool) { return addFloat(a, b) })
}

func subFloats[T float](out, a, b []T) bool {
	return each(out, a, b, func(a, b T) (T, bool) { return subFloat(a, b) })
}

func mulFloats[T float](out, a, b []T) bool {
	return each(out, a, b, func(a, b T) (T, bool) { return mulFloat(a, b) })
}

func divFloats[T float](out, a, b []T) bool {
	return each(out, a, b, func(a, b T) (T, bool) { return divFloat(a, b) })
}
