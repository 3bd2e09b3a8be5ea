package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A broker may cut its answer anywhere, and compaction may leave a batch without records.
func FuzzOffsetAfter(f *testing.F) {
	f.Add(int64(7), int32(3), []byte("records"), uint(70))
	f.Add(int64(1<<40), int32(0), []byte{}, uint(20))
	f.Fuzz(func(t *testing.T, first int64, lastDelta int32, records []byte, cut uint) {
		offsetAfter(records)
		batch := kmsg.RecordBatch{FirstOffset: first, Magic: 2, LastOffsetDelta: lastDelta, Records: records}
		batch.Length = int32(len(batch.AppendTo(nil)) - 12)
		whole := batch.AppendTo(nil)
		batch.FirstOffset += 1000
		part := batch.AppendTo(nil)[:cut%uint(len(whole))]
		if got, want := offsetAfter(append(whole, part...)), first+int64(lastDelta)+1; got != want || offsetAfter(part) != 0 {
			t.Errorf("got %d, want %d; of a part alone, %d", got, want, offsetAfter(part))
		}
	})
}
