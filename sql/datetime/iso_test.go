package datetime

import "testing"

func TestRecentDateReadsAsAFreshOneDoes(t *testing.T) {
	var recent RecentDate
	for _, text := range []string{
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00", "2024-02-28 10:00:00", "2024-02-28T23:59:59.5Z", "2024-02-28", "2024-02-28 24:00:00", "2024-02-28x",
		"2024-02-29 00:00:00", "2024-02-30 00:00:00", "2024-02-30 00:00:00", "1024-02-29 00:00:00", "2024-02", "",
	} {
		want, _, _, wantOK := isoTimestamp(text)
		if got, ok := recent.Parse(text); ok != wantOK || ok && got != want {
			t.Errorf("%q: got %d and %v, want %d and %v", text, got, ok, want, wantOK)
		}
	}
}
