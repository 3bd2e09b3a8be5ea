package golang_test

// This file is compiled twice: into the test, and as the body of a function.

import (
	"runtime"
	"slices"
	"strconv"
)

var loopNames = []string{"gcd", "collatz", "logistic", "hash", "primes", "mandelbrot", "table", "recursion", "sort", "map", "structs", "tangle"}

func loop(which int32, n int64) int64 { return loops[which](n) }

var loops = []func(int64) int64{gcd, collatz, logistic, hash, primes, mandelbrot, table, recursion, sorting, mapping, structs, tangle}

func gcd(n int64) int64 {
	a, b := 2971215073+n, int64(1836311903)
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func collatz(n int64) (steps int64) {
	for ; n != 1; steps++ {
		if n%2 == 0 {
			n /= 2
		} else {
			n = 3*n + 1
		}
	}
	return steps
}

func logistic(n int64) (steps int64) {
	for x := 1 / float64(n+1); x <= 0.9749 && steps < 500; steps++ {
		x = 3.9 * x * (1 - x)
	}
	return steps
}

func hash(n int64) int64 {
	const text = "It is a truth universally acknowledged, that a hash function reads its input one byte at a time."
	h := uint32(n)
	for i := range len(text) {
		h = (h ^ uint32(text[i])) * 16777619
	}
	return int64(h)
}

func primes(n int64) (factors int64) {
	n += 1_000_000
	for d := int64(2); d*d <= n; d++ {
		for ; n%d == 0; n /= d {
			factors++
		}
	}
	return factors
}

func mandelbrot(n int64) (steps int64) {
	cx, cy := float64(n%64)/32-1.5, float64(n/64%64)/32-1
	// The conversions keep a compiler from fusing the operations, which would round differently.
	for x, y := 0.0, 0.0; steps < 200 && float64(x*x)+float64(y*y) < 4; steps++ {
		x, y = float64(x*x)-float64(y*y)+cx, float64(2*x*y)+cy
	}
	return steps
}

// table counts the ways to give change.
func table(n int64) int64 {
	var ways [128]int64
	ways[0] = 1
	for _, coin := range [...]int{1, 2, 5, 10, 20, 50} {
		for sum := coin; sum < len(ways); sum++ {
			ways[sum] += ways[sum-coin]
		}
	}
	return ways[n%128]
}

func recursion(n int64) int64 { return fibonacci(10 + n%2) }

func fibonacci(n int64) int64 {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func sorting(n int64) int64 {
	values := make([]int64, 32)
	for i := range values {
		n = n*6364136223846793005 + 1442695040888963407
		values[i] = n >> 40
	}
	slices.Sort(values)
	return values[7]
}

func mapping(n int64) int64 {
	counts := map[string]int64{}
	for i := range int64(16) {
		counts[strconv.FormatInt(n*i%1000, 10)] += i
	}
	return counts["0"] + int64(len(counts))
}

type particle struct {
	position, speed [2]int64
	trail           [5]byte
}

// structs copies and clears values that are too large for registers.
func structs(n int64) int64 {
	var ring [4]particle
	for i := range n%8 + 32 {
		p := ring[i%4]
		p.position[i%2] += p.speed[0] + n
		p.speed[0], p.trail[i%5] = p.position[1]%7, byte(i)
		ring[(i+1)%4], ring[(i+3)%4] = p, particle{}
	}
	return ring[n%4].position[0] + ring[0].speed[0] + int64(ring[1].trail[4])
}

// tangle has a loop with two entries, and is switched out and resumed within nested ones.
func tangle(n int64) (sum int64) {
	i := int64(0)
	if n%2 == 0 {
		goto odd
	}
even:
	for j := range n % 3 {
		for k := range j + 1 {
			runtime.Gosched()
			sum = sum*3 + k
		}
		if sum%5 == 0 {
			goto odd
		}
	}
	sum++
odd:
	runtime.Gosched()
	if sum += i; i < n%7 {
		i++
		goto even
	}
	return sum
}
