package icebergsource

import (
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/millrace-sql/millrace/sql/vector"
)

// sieve chooses the rows of a piece from those of its file.
type sieve struct {
	excluded, required matcher
	hasRequired        bool
}

// matcher finds the rows of one file that some delete files name.
type matcher struct {
	positions []int64 // in order
	lookups   []lookup
}

// lookup is the files of one index that apply, and how to make its keys.
type lookup struct {
	index *keyIndex
	files vector.Bitmap
	key   *projection
}

func (d *deletes) sieveFor(f *openFile, p piece) (s sieve, err error) {
	if s.excluded, err = d.matcherFor(f, p.survives); err != nil {
		return s, err
	}
	if p.Deletes && d.rewritten != nil {
		if err := s.excluded.include(f, indexedFile{index: d.rewritten}); err != nil {
			return s, err
		}
	}
	s.hasRequired = len(p.succumbs) > 0
	s.required, err = d.matcherFor(f, p.succumbs)
	return s, err
}

func (d *deletes) matcherFor(f *openFile, files []iceberg.DataFile) (m matcher, _ error) {
	for _, file := range files {
		switch {
		case table.IsDeletionVector(file):
			bitmap, err := dv.ReadDV(f.files, file)
			if err != nil {
				return m, f.connection.Explain(err)
			}
			for position := range bitmap.Positions() {
				m.positions = append(m.positions, int64(position))
			}
		case file.ContentType() == iceberg.EntryContentEqDeletes:
			if err := m.include(f, d.equality[file.FilePath()]); err != nil {
				return m, err
			}
		default:
			m.positions = append(m.positions, d.positions[file.FilePath()][f.entry.FilePath()]...)
		}
	}
	slices.Sort(m.positions)
	return m, nil
}

func (m *matcher) include(f *openFile, keys indexedFile) error {
	at := slices.IndexFunc(m.lookups, func(l lookup) bool { return l.index == keys.index })
	if at < 0 {
		key, err := f.project(keys.index.columns, time.UTC)
		if err != nil {
			return err
		}
		at, m.lookups = len(m.lookups), append(m.lookups, lookup{keys.index, vector.NewBitmap(keys.index.files), key})
	}
	m.lookups[at].files.Set(keys.number)
	return nil
}

func (m matcher) match(stored rows) (vector.Bitmap, error) {
	found := vector.NewBitmap(stored.batch.Len)
	start, _ := slices.BinarySearch(m.positions, stored.first())
	end, _ := slices.BinarySearch(m.positions, stored.end.Rows)
	for _, position := range m.positions[start:end] {
		found.Set(int(position - stored.first()))
	}
	for _, l := range m.lookups {
		keys, err := l.key.whole(stored)
		if err != nil {
			return nil, err
		}
		l.index.mark(found, keys, l.files)
	}
	return found, nil
}

// choose returns the rows of a part that are the piece's, or nil if no delete applies.
func (s sieve) choose(stored rows) ([]int32, error) {
	if !s.hasRequired && len(s.excluded.positions)+len(s.excluded.lookups) == 0 {
		return nil, nil
	}
	excluded, err := s.excluded.match(stored)
	if err != nil {
		return nil, err
	}
	required, err := s.required.match(stored)
	if err != nil {
		return nil, err
	}
	chosen := make([]int32, 0, stored.batch.Len)
	for row := range stored.batch.Len {
		if !excluded.Get(row) && (!s.hasRequired || required.Get(row)) {
			chosen = append(chosen, int32(row))
		}
	}
	return chosen, nil
}
