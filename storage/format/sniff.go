package format

import (
	"bytes"
	"strings"
)

// OfContent returns the format that the first bytes of a stream suggest, for one that has no name to go by.
// It returns "" if it needs more of them, unless final says that there are none.
func (f *Format) OfContent(head []byte, final bool) Name {
	for _, k := range kinds() {
		if magic := k.container.Magic; magic != "" && bytes.HasPrefix(head, []byte(magic)) {
			return k.name
		} else if !final && len(head) < len(magic) && strings.HasPrefix(magic, string(head)) {
			return ""
		}
	}
	switch text := bytes.TrimLeft(f.UTF8(head), byteOrderMark+" \t\r\n"); {
	case !final && (len(text) == 0 || strings.HasPrefix(byteOrderMark, string(text))):
		return ""
	case len(text) == 0 || text[0] == '{' || text[0] == '[':
		return JSON
	}
	return CSV
}
