// Package loop defines the loops that compare compiled functions with native Go.
// Each language has a script in testdata/loops that creates a function for every loop.
package loop

import "fmt"

// A Loop is a function whose results are summed over the numbers g from 1 to a count of rows.
type Loop struct {
	Name, Description string
	// Call is the function of g in SQL, and Native the same in Go.
	Call   string
	Native func(g int64) int64
}

// Query returns the sum as SQL.
func (l Loop) Query(rows int64) string {
	return fmt.Sprintf("SELECT sum(%s) FROM generate_series(1, %d::BIGINT) AS g", l.Call, rows)
}

// Sum returns what Query does.
func (l Loop) Sum(rows int64) (sum int64) {
	for g := int64(1); g <= rows; g++ {
		sum += l.Native(g)
	}
	return sum
}

// All lists the loops.
var All = []Loop{
	{"euclid", "Euclid's algorithm, which is bound by division.", "euclid(2971215073 + g, 1836311903)",
		func(g int64) int64 { return euclid(2971215073+g, 1836311903) }},
	{"collatz", "The steps of a Collatz sequence, whose branches are hard to predict.", "collatz(g)", collatz},
	{"logistic", "The logistic map until it passes a bound, in floating point.", "logistic(1 / (g + 1)::DOUBLE PRECISION)",
		func(g int64) int64 { return logistic(1 / float64(g+1)) }},
}

func euclid(a, b int64) int64 {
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

func logistic(x float64) (steps int64) {
	for ; x <= 0.9749 && steps < 500; steps++ {
		x = 3.9 * x * (1 - x)
	}
	return steps
}
