package datetime

import (
	"math/rand/v2"
	"testing"
)

func TestUsualPatternsAgreeWithTheirNodes(t *testing.T) {
	random, template := rand.New(rand.NewPCG(1, 2)), CompileTemplate("YYYY-MM-DD é HH24:HH12:MI:SS YY FMMM DDth")
	for range 5000 {
		ts := max(int64(random.Uint64())>>(1+random.IntN(20)), firstDay*Day)
		var s subject
		var want []byte
		s.set(ts, nil)
		for i := range template {
			want = template[i].append(want, &s)
		}
		if got := template.AppendTimestamp(nil, ts, nil); string(got) != string(want) {
			t.Fatalf("%d: got %s, want %s", ts, got, want)
		}
	}
}
