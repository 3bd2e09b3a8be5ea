package jsonl

import "github.com/millrace-sql/millrace/storage/format/internal/grid"

// usualMembers follows the expected leads from the one after last, for as long as the values are plain strings and whole
// numbers. It returns the last lead that it has passed, and begun says that the value of that one is still at next.
func (s *Scanner) usualMembers(last *lead, pos int, cells []grid.Cell) (passed *lead, next int, begun bool) {
	data := s.data
	for {
		lead := last.next
		if !lead.startsAt(data, pos) || len(lead.text) > headBytes && !lead.restIsAt(data, pos) {
			return last, pos, false
		}
		if last, pos = lead, pos+len(lead.text); lead.closes {
			return last, pos, false
		}
		if data[pos] == '"' {
			end := s.stringStops.Next(pos + 1)
			if data[end] != '"' {
				return last, pos, true
			}
			lead.fill(cells, pos+1, end, grid.Quoted)
			pos = end + 1
			continue
		}
		end := s.nonDigits.Next(pos)
		if data[pos]-'1' >= 9 || data[end] == '.' || data[end]|lowerCase == 'e' {
			return last, pos, true
		}
		lead.fill(cells, pos, end, grid.Bare)
		pos = end
	}
}
