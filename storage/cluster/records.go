package cluster

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/storage/kv"
)

// recordOverhead is about what a record takes in memory, beside its key and its value.
const recordOverhead = 160

// Records is a list that waits for its transaction, with the older part in a temporary file if it is large.
// It belongs to one goroutine, which closes it.
type Records struct {
	limit int64
	spool kv.Spool
	// older is stored as key → topic's index | partition | flags | value.
	older  kv.SpooledRun
	topics []string
	recent []*kgo.Record
	// size is what the whole list would take in memory, and recentSize what it does.
	size, recentSize int64
	err              error
}

const (
	lacksKey = 1 << iota
	lacksValue
	// storedPrefix is the length of what is stored before a value.
	storedPrefix = 4 + 4 + 1
)

// NewRecords returns an empty list.
func NewRecords(spill kv.Spill) *Records {
	return &Records{limit: spill.Bytes, spool: kv.Spool{Dir: spill.Dir}}
}

func sizeOf(r *kgo.Record) int64 { return int64(len(r.Key) + len(r.Value) + recordOverhead) }

// Add keeps a record. If that fails, so does the transaction.
func (l *Records) Add(r *kgo.Record) {
	if l.recentSize > l.limit {
		l.spill()
	}
	l.recent, l.size, l.recentSize = append(l.recent, r), l.size+sizeOf(r), l.recentSize+sizeOf(r)
}

// Size returns about how many bytes the records would take in memory.
func (l *Records) Size() int64 { return l.size }

// Close frees the file.
func (l *Records) Close() { l.spool.Close() }

func (l *Records) spill() {
	var stored []byte
	if l.err == nil {
		l.err = l.spool.Extend(&l.older, len(l.recent), func(i int) (key, row []byte) {
			stored = l.appendStored(stored[:0], l.recent[i])
			return l.recent[i].Key, stored
		})
	}
	l.recent, l.recentSize = nil, 0
}

func (l *Records) appendStored(dst []byte, r *kgo.Record) []byte {
	topic := slices.Index(l.topics, r.Topic)
	if topic < 0 {
		topic, l.topics = len(l.topics), append(l.topics, r.Topic)
	}
	var flags byte
	if r.Key == nil {
		flags |= lacksKey
	}
	if r.Value == nil {
		flags |= lacksValue
	}
	dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(topic)), uint32(r.Partition))
	return append(append(dst, flags), r.Value...)
}

func (l *Records) load(key, stored []byte) *kgo.Record {
	r := &kgo.Record{Topic: l.topics[binary.BigEndian.Uint32(stored)], Partition: int32(binary.BigEndian.Uint32(stored[4:]))}
	flags := stored[storedPrefix-1]
	if flags&lacksKey == 0 {
		r.Key = bytes.Clone(key)
	}
	if flags&lacksValue == 0 {
		r.Value = bytes.Clone(stored[storedPrefix:])
	}
	return r
}

// Each visits the records in order, and gives them away.
func (l *Records) Each(visit func(*kgo.Record) error) error {
	err := l.err
	if err == nil {
		err = l.spool.Merge([]kv.SpooledRun{l.older}, func(key, stored []byte) error { return visit(l.load(key, stored)) })
	}
	for i := 0; i < len(l.recent) && err == nil; i++ {
		err = visit(l.recent[i])
	}
	return err
}
