package collector

import "testing"

func TestCollectorWaitsForAMinimumHeap(t *testing.T) {
	for live, want := range map[uint64]int{0: 1500, 8 << 20: 700, 32 << 20: 100, 1 << 30: 100} {
		if got := gcPercent(live, live); got != want {
			t.Errorf("live heap of %d: GOGC=%d, want %d", live, got, want)
		}
	}
}

func TestStateWithoutPointersGetsLessRoom(t *testing.T) {
	for live, want := range map[uint64]int{8 << 20: 700, 64 << 20: 50, 1 << 30: 25} {
		if got := gcPercent(live, 0); got != want {
			t.Errorf("live heap of %d: GOGC=%d, want %d", live, got, want)
		}
	}
}
