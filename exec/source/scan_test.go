package source

import (
	"testing"

	"github.com/millrace-sql/millrace/storage/connector"
)

func TestAPartitionThatOpensAgainCountsOnFromWhereItIs(t *testing.T) {
	s := &scan{restored: map[string]progress{"app.log": {lines: 10, watermark: 7}}}
	for _, lines := range []int64{10, 25} {
		got := s.opening(connector.Event{Kind: connector.PartitionOpened, Partition: "app.log", LinesBefore: lines})
		if got.lines != lines || got.watermark != 7 {
			t.Errorf("after %d lines it opens at line %d, with the watermark %d", lines, got.lines, got.watermark)
		}
	}
}
