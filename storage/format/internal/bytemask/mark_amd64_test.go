//go:build !purego

package bytemask

import "testing"

func TestMaskAgreesWithClassWithoutAVX512(t *testing.T) {
	defer func(has bool) { hasAVX512 = has }(hasAVX512)
	hasAVX512 = false
	TestMaskAgreesWithClass(t)
}
