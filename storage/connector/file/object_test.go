package file

import "testing"

func TestBlocksCoverAnObjectAndKeepToItsParts(t *testing.T) {
	for number := range int64(5) {
		start, end := blockStart(number), blockStart(number+1)
		if start >= end || blockAt(start) != number || blockAt(end-1) != number || start/blockBytes != (end-1)/blockBytes {
			t.Errorf("block %d is from %d to %d", number, start, end)
		}
	}
}
