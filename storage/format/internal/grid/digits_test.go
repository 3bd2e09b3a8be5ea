package grid

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/storage/format/internal/bytemask"
)

func TestShortIntegersAgreeWithTheirTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := 0; trial < 2000 && bytemask.HasAVX2; trial++ {
		rows, width := random.IntN(20), 1+random.IntN(3)
		var data []byte
		cells := make([]Cell, rows*width)
		for i := range cells {
			start, size := len(data), 1+random.IntN(8)
			if random.IntN(60) == 0 {
				size = random.IntN(20)
			}
			for range size {
				if data = append(data, byte('0'+random.IntN(10))); random.IntN(200) == 0 {
					data[len(data)-1] = byte(random.Uint32())
				}
			}
			cells[i], data = Cell{Start: int32(start), End: int32(len(data)), Kind: Bare}, append(data, byte(random.Uint32()))
		}
		data = append(data, make([]byte, Padding)...)
		got, want := make([]int64, rows), make([]int64, rows)
		read, readable := shortIntegersAVX2(got, data, cells, width), shortIntegers(want, data, cells, width)
		if read != readable&^3 || !slices.Equal(got[:read], want[:read]) {
			t.Fatalf("%q: read %v, want %v", data, got[:read], want[:readable])
		}
	}
}
