package udf

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
)

const (
	// A memo starts afresh once it holds this much, where each entry takes memoEntryBytes besides its values.
	maxMemoBytes   = 8 << 20
	memoEntryBytes = 64
	// Smaller batches say too little of what a call costs.
	minMemoBatch = 64
	// Each memoTrial rows, a memo that has cost more than it saved is set aside for memoPause rows.
	memoTrial = 32 << 10
	memoPause = 32 * memoTrial
	// What a memo adds to a row whose arguments it knows, and to one whose it does not.
	hitCost, missCost = 50 * time.Nanosecond, 150 * time.Nanosecond
)

// memo calls an IMMUTABLE function once for arguments that repeat, for as long as that pays.
type memo struct {
	guest.Instance
	result types.Type

	// places has, for the encoded arguments, the index of their result.
	places        map[string]int
	keys, results codec.Encoded
	bytes         int

	callCost            time.Duration
	rows, misses, pause int
}

func (m *memo) Call(ctx context.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	if n < minMemoBatch || m.pause > 0 {
		m.pause -= n
		return m.Instance.Call(ctx, args, n)
	}
	if m.places == nil || m.bytes+m.results.Size() > maxMemoBytes {
		m.places, m.results, m.bytes = map[string]int{}, codec.Encoded{}, 0
	}
	places, unknown := m.lookUp(args, n)
	err := m.learn(ctx, vector.Batch{Columns: args, Len: n}.Take(unknown))
	if failed, isRowError := errors.AsType[*vector.RowError](err); isRowError {
		for _, row := range unknown[failed.Row:] {
			delete(m.places, string(m.keys.At(int(row))))
		}
		places, unknown = places[:unknown[failed.Row]], unknown[:failed.Row]
		err = &vector.RowError{Row: len(places), Err: failed.Err}
	} else if err != nil {
		m.places = nil
		return nil, err
	}
	m.judge(len(places), len(unknown))
	size := 0
	for _, place := range places {
		size += len(m.results.At(place))
	}
	if size > vector.MaxHeapBytes {
		return nil, vector.ErrTooLarge
	}
	return codec.DecodeRows([]types.Type{m.result}, len(places), func(row int) []byte { return m.results.At(places[row]) }).Columns[0], err
}

// lookUp returns the place of each row's result, and the first row with each of the arguments that are new.
func (m *memo) lookUp(args []*vector.Vector, n int) (places []int, unknown []int32) {
	m.keys.Reset()
	m.keys.AddRows(args, n)
	places = make([]int, n)
	for row := range places {
		key := m.keys.At(row)
		place, isKnown := m.places[string(key)]
		if !isKnown {
			place, unknown = m.results.Len()+len(unknown), append(unknown, int32(row))
			m.places[string(key)], m.bytes = place, m.bytes+len(key)+memoEntryBytes
		}
		places[row] = place
	}
	return places, unknown
}

// learn adds the results of the rows, up to one that fails.
func (m *memo) learn(ctx context.Context, rows vector.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	began := time.Now()
	results, err := m.Instance.Call(ctx, rows.Columns, rows.Len)
	if results != nil {
		m.callCost = time.Since(began) / time.Duration(min(results.Len()+1, rows.Len))
		m.results.AddRows([]*vector.Vector{results}, results.Len())
	}
	return err
}

func (m *memo) judge(rows, misses int) {
	m.rows, m.misses = m.rows+rows, m.misses+misses
	if m.rows < memoTrial && m.callCost > missCost {
		return
	}
	if hits := time.Duration(m.rows - m.misses); hits*(m.callCost-hitCost) <= time.Duration(m.misses)*missCost {
		m.pause = memoPause
	}
	m.rows, m.misses = 0, 0
}
