package packed

import "unsafe"

// IsNull reports whether the first part of a nested value's bytes is NULL.
func IsNull(value string) bool { return value == "" || value[0]&isNull != 0 }

// NextInteger is Next for a part that is a whole number, and not NULL.
func NextInteger(value string) (part int64, rest string) {
	if value[0] == 0 {
		return 0, value[1:]
	}
	zigzag, rest := uvarint(value[1:])
	return int64(zigzag>>1) ^ -int64(zigzag&1), rest
}

// NextString is Next for a part that is only Bytes, and not NULL.
func NextString(value string) (part, rest string) {
	if value[0] == 0 {
		return "", value[1:]
	}
	size, rest := uvarint(value[1:])
	return rest[:size], rest[size:]
}

// uvarint is binary.Uvarint for a string that is known to start with one.
func uvarint(s string) (n uint64, rest string) {
	for i := 0; ; i++ {
		if n |= uint64(s[i]&0x7f) << (7 * i & 63); s[i] < 0x80 {
			return n, s[i+1:]
		}
	}
}

// Size returns the length of the first part of a nested value's bytes, which are not empty.
func Size(value string) int {
	if value[0] == hasBytes && value[1] < 0x80 {
		return 2 + int(value[1])
	}
	return skip(unsafe.Slice(unsafe.StringData(value), len(value)), 0)
}
