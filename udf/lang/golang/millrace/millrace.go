// Package millrace has the types for SQL values that the standard library cannot hold without loss.
// The body of a LANGUAGE go function imports it as "millrace".
//
// This directory is compiled into each such function, and not into the engine.
package millrace

import (
	"strconv"
	"time"
)

// Numeric is a NUMERIC as SQL writes it, such as "-1.50" or "NaN".
type Numeric string

// Float64 returns the nearest float64.
func (n Numeric) Float64() (float64, error) { return strconv.ParseFloat(string(n), 64) }

// Interval is an INTERVAL, whose parts are independent: months and days vary in length.
type Interval struct {
	Months, Days int32
	Microseconds int64
}

// These stand for 'infinity' and '-infinity', and lie beyond every other date and timestamp.
var (
	Infinity         = time.Unix(1<<60, 0).UTC()
	NegativeInfinity = time.Unix(-1<<60, 0).UTC()
)
