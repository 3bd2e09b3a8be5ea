//go:build !purego

package bytemask

import "golang.org/x/sys/cpu"

// HasAVX2 says that the assembly of the text scanners can run.
var HasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// Processors older than VBMI2 lower their clock for the widest vectors.
var hasAVX512 = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2

func markBlocks(mask, data []byte, class Class) {
	bounds := [4]byte{class.A, class.B, class.Low, class.High - class.Low}
	switch {
	case !HasAVX2 || len(data) == 0:
		markPortable(mask, data, class)
	case hasAVX512:
		markAVX512(&mask[0], &data[0], len(data)/blockBytes, &bounds)
	default:
		markAVX2(&mask[0], &data[0], len(data)/blockBytes, &bounds)
	}
}

//go:noescape
func markAVX2(mask, data *byte, blocks int, class *[4]byte)

//go:noescape
func markAVX512(mask, data *byte, blocks int, class *[4]byte)
