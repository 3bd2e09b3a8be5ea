package table

import (
	"testing"
	"time"
)

func TestStampsAreBoundedAndNeverDateAnEntryTooLate(t *testing.T) {
	const entries = 10 * maxStamps
	publishedAt := func(number uint64) time.Time { return time.Unix(int64(number), 0) }
	s := stamps{{0, publishedAt(0)}}
	for number := range uint64(entries) {
		s.add(number, publishedAt(number))
	}
	s.trim(entries / 2)
	for number := uint64(entries / 2); number < entries; number++ {
		if at := s[s.covering(number)].at; at.After(publishedAt(number)) {
			t.Fatalf("entry %d is dated %s", number, at)
		}
	}
	if last := s[s.covering(entries-1)]; len(s) > maxStamps || last.number != entries-1 {
		t.Errorf("%d stamps, the last of entry %d", len(s), last.number)
	}
}
