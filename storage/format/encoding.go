package format

import (
	"bytes"
	"errors"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// charset is a value of the encoding option. Its zero value is UTF-8.
type charset struct{ encoding.Encoding }

// parseCharset takes the names of the WHATWG Encoding Standard, and PostgreSQL's WIN1252 and its kin.
func parseCharset(name string) (charset, error) {
	name = strings.ToLower(name)
	if page, ok := strings.CutPrefix(name, "win"); ok && !strings.HasPrefix(page, "dows") {
		name = "windows-" + page
	}
	e, err := htmlindex.Get(name)
	if err != nil {
		e, err = htmlindex.Get(strings.NewReplacer("latin-", "latin", "utf16", "utf-16", "_", "-").Replace(name))
	}
	switch {
	case err != nil, e == encoding.Replacement, e == japanese.ISO2022JP: // the last cannot be read from its middle
		return charset{}, errors.New("expected a name such as 'utf-8', 'utf-16', 'windows-1252', 'latin1' or 'shift_jis'")
	case e == unicode.UTF8:
		return charset{}, nil
	}
	return charset{e}, nil
}

// keepsASCII reports that a byte of ASCII never is a part of another character, so that input can be cut as it is.
func (c charset) keepsASCII() bool {
	_, singleByte := c.Encoding.(*charmap.Charmap)
	return singleByte || c.Encoding == nil
}

// appendUTF8 appends the text of data, which is not UTF-8. Bytes that stand for no character become grid.Undecodable.
func (c charset) appendUTF8(dst, data []byte) []byte {
	start := len(dst)
	dst, _, _ = transform.Append(c.NewDecoder(), dst, data) // a decoder does not fail: it gives U+FFFD
	c.markUndecodable(dst[start:], data)
	return dst
}

// markUndecodable overwrites each U+FFFD in text, but for those that data spells.
func (c charset) markUndecodable(text, data []byte) {
	const replacement = "\ufffd"
	spelling, err := c.NewEncoder().Bytes([]byte(replacement))
	for {
		i := bytes.Index(text, []byte(replacement))
		if i < 0 {
			return
		}
		end := i + len(replacement)
		if err != nil || !bytes.HasPrefix(data[c.sourceLength(data, i):], spelling) {
			copy(text[i:], grid.Undecodable)
		}
		text, data = text[end:], data[c.sourceLength(data, end):]
	}
}

func (c charset) utf8(data []byte) []byte {
	if c.Encoding == nil {
		return data
	}
	return c.appendUTF8(nil, data)
}

// sourceLength returns how much of data gives the first n bytes of its text.
func (c charset) sourceLength(data []byte, n int) int {
	if c.Encoding != nil && n > 0 {
		_, n, _ = c.NewDecoder().Transform(make([]byte, n), data, true) // it stops when it has no more room
	}
	return n
}

// UTF8 returns the text of data, which is in the encoding that the options state.
func (f *Format) UTF8(data []byte) []byte { return f.charset.utf8(data) }
