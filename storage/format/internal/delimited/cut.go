package delimited

import "bytes"

// Cut returns the length of the whole records at the start of data, which begins with a record.
func (s *Shape) Cut(data []byte) int {
	data = data[:bytes.LastIndexByte(data, s.Newline)+1]
	if s.NoQuotes || bytes.IndexByte(data, s.quote()) < 0 {
		return len(data)
	}
	if s.Comment == 0 && s.escape() == s.quote() {
		if end := s.lastRecordEnd(data, s.lastSurelyUnquoted(data)); end > 0 {
			return end
		}
	}
	return s.lastRecordEnd(data, 0)
}

// lastRecordEnd returns the end of the last record that ends after pos, which is outside quotes, or 0.
func (s *Shape) lastRecordEnd(data []byte, pos int) (end int) {
	for ; pos < len(data); pos++ {
		unquoted, _, found := bytes.Cut(data[pos:], []byte{s.quote()})
		if i := bytes.LastIndexByte(unquoted, s.Newline); i >= 0 {
			end = pos + i + 1
		}
		if pos += len(unquoted); found && !s.isComment(data[end]) && s.startsCell(data, pos) {
			if pos, _ = s.closingQuote(data, pos); pos < 0 {
				break
			}
		}
	}
	return end
}

// lastSurelyUnquoted returns a late position that is outside quotes whatever
// precedes it, which saves reading data from its start. An odd run of quotes in
// the midst of a cell either closes the cell or is plain text.
func (s *Shape) lastSurelyUnquoted(data []byte) int {
	quote := s.quote()
	for limit := len(data); ; {
		end := bytes.LastIndexByte(data[:limit], quote) + 1
		if end == 0 {
			return 0
		}
		for limit = end; limit > 0 && data[limit-1] == quote; {
			limit--
		}
		if (end-limit)%2 == 1 && !s.startsCell(data, limit) {
			return end
		}
	}
}

func (s *Shape) startsCell(data []byte, pos int) bool {
	for pos > 0 && s.isSpace(data[pos-1]) {
		pos--
	}
	return pos == 0 || s.endsCell(data[pos-1])
}
