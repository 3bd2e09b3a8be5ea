package kafka

import (
	"encoding/json"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// target is where a sink writes. ID is its transactional ID, and the group that has its marker.
type target struct {
	Topic string `json:"topic"`
	ID    string `json:"id"`
}

// ledger is a sink's share of a checkpoint. It is stored as JSON.
type ledger struct {
	target
	// HasTopic says that the topic has been there, so that its absence is a fault.
	HasTopic bool `json:"has_topic"`
	// Written counts the transactions before the parts.
	Written int64 `json:"written"`
	// Token goes into the markers of the parts. It tells them from those that a copy of the sink has given the same numbers.
	Token    string    `json:"token,omitempty"`
	StagedAt time.Time `json:"staged_at,omitzero"`
	Parts    []part    `json:"parts,omitempty"`
}

// part is the messages of one transaction: blocks, each after its length. A block is keys and values
// in turn, each after its length or -1 for none, compressed with S2. Lengths are zigzag varints.
type part struct {
	// Data has them, unless File in the outbox does, in Size bytes.
	Data []byte `json:"data,omitempty"`
	File string `json:"file,omitempty"`
	Size int    `json:"size,omitempty"`
}

func (l *ledger) encode() []byte {
	stored, _ := json.Marshal(l) // its fields cannot fail
	return stored
}

func decodeLedger(stored []byte) (l ledger, _ error) {
	if stored != nil && json.Unmarshal(stored, &l) != nil {
		return l, damagedLedger()
	}
	return l, nil
}

func damagedLedger() error {
	return sqlerr.New(sqlerr.DataCorrupted, "the checkpoint of a kafka sink is damaged")
}

// advance notes that the first n parts have been written.
func (l *ledger) advance(n int64) { l.Written, l.Parts = l.Written+n, l.Parts[n:] }

// eachMessage calls visit for the messages of a part. Their bytes are its to keep.
func eachMessage(data []byte, visit func(key, value []byte)) error {
	blocks := kbin.Reader{Src: data}
	for len(blocks.Src) > 0 {
		block, err := s2.Decode(nil, blocks.VarintBytes())
		messages := kbin.Reader{Src: block}
		for len(messages.Src) > 0 {
			visit(messages.VarintBytes(), messages.VarintBytes())
		}
		if err != nil || !messages.Ok() {
			return damagedLedger()
		}
	}
	return nil
}
