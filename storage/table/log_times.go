package table

import (
	"slices"
	"sort"
	"time"
)

const (
	stampInterval = time.Second
	maxStamps     = 1024
)

// stamp says when an entry was published.
type stamp struct {
	number uint64
	at     time.Time
}

// stamps date the entries that are no longer in memory, in bounded space. There is always one.
type stamps []stamp

func (s *stamps) add(number uint64, at time.Time) {
	if at.Sub((*s)[len(*s)-1].at) < stampInterval {
		return
	}
	if len(*s) == maxStamps {
		for i := range maxStamps / 2 {
			(*s)[i] = (*s)[2*i]
		}
		*s = (*s)[:maxStamps/2]
	}
	*s = append(*s, stamp{number, at})
}

// covering returns the index of the last stamp at or before an entry, or else of the first.
func (s stamps) covering(number uint64) int {
	return max(0, sort.Search(len(s), func(i int) bool { return s[i].number > number })-1)
}

func (s *stamps) trim(needed uint64) { *s = slices.Delete(*s, 0, s.covering(needed)) }

func (s *stamps) rewind(next uint64) { *s = (*s)[:s.covering(next)+1] }

// Backlog returns how many entries there are from number on, and about when the first of them
// was published. One that an earlier process has left dates from when the log was opened.
func (l *Log) Backlog(number uint64) (entries int64, since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch entries = int64(l.next - number); {
	case entries <= 0:
		return 0, time.Time{}
	case entries <= int64(len(l.tail)):
		return entries, l.tail[int64(len(l.tail))-entries].published
	}
	return entries, l.stamps[l.stamps.covering(number)].at
}
