//go:build !amd64 || purego

package bytemask

// HasAVX2 says that the assembly of the text scanners can run.
const HasAVX2 = false

func markBlocks(mask, data []byte, class Class) { markPortable(mask, data, class) }
