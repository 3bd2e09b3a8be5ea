package jsonl

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/storage/format/internal/bytemask"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

func TestUsualMembersAgreeWithTheirTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"a", "b", strings.Repeat("c", 13), strings.Repeat("d", 45), "unwanted"}
	for trial := 0; trial < 3000 && bytemask.HasAVX2; trial++ {
		var members []string
		for range random.IntN(7) {
			key, size := append(names, "A", "B")[random.IntN(len(names)+2)], random.IntN(70)
			values := []string{`"` + strings.Repeat("é", size) + `"`, strings.Repeat("7", size+1), `"\n"`, "0", "1.5", "2E3", "null"}
			members = append(members, fmt.Sprintf("%q:%s", key, values[random.IntN(2+random.IntN(6))]))
		}
		s, g := NewScanner(names, []int{0, 1, 2, 3}), &grid.Grid{}
		data := append([]byte("{"+strings.Join(members, ",")+"}\n"), make([]byte, grid.Padding)...)
		g.Reset(data[:len(data)-grid.Padding], 4, 0)
		s.Scan(g) // which teaches it the leads
		if random.IntN(2) == 0 {
			data[random.IntN(len(g.Data)-1)] = byte(random.Uint32())
		}
		s.begin(g, false)
		got, want := make([]grid.Cell, 4), make([]grid.Cell, 4)
		gotLead, gotPos, gotBegun := usualMembersAVX2(s, &s.leads.start, 0, got)
		wantLead, wantPos, wantBegun := s.usualMembers(&s.leads.start, 0, want)
		if gotLead != wantLead || gotPos != wantPos || gotBegun != wantBegun || !slices.Equal(got, want) {
			t.Fatalf("%q: stopped at %d with %v, want %d with %v", g.Data, gotPos, got, wantPos, want)
		}
	}
}
