package digits

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	numbers, random := []int64{0, math.MinInt64, math.MaxInt64}, rand.New(rand.NewPCG(1, 2))
	for power := int64(1); power < 1e18; power *= 10 {
		numbers = append(numbers, power-1, power, -power)
	}
	for range 100_000 {
		numbers = append(numbers, int64(random.Uint64())>>random.IntN(64))
	}
	for _, n := range numbers {
		if got := string(AppendInt([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
			t.Fatalf("%d printed as %s", n, got)
		}
		fraction := uint64(n) % 1e6
		if got := string(AppendMillionths([]byte("x"), fraction)); got != strings.TrimRight(fmt.Sprintf("x.%06d", fraction), ".0") {
			t.Fatalf("%d millionths printed as %s", fraction, got)
		}
	}
}
