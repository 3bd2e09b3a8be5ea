package datetime

import (
	"strconv"
	"time"
)

// AppendDate appends a date as 2024-03-04.
func AppendDate(dst []byte, date int32) []byte {
	if !IsFiniteDate(date) {
		return appendInfinity(dst, date < 0)
	}
	c := civilOf(int64(date))
	return appendEra(c.append(dst), c.year)
}

// AppendTime appends a time of day as 05:06:07.89.
func AppendTime(dst []byte, micros int64) []byte { return appendClock(dst, uint64(micros)) }

// AppendTimestamp appends a timestamp as 2024-03-04 05:06:07.89.
func AppendTimestamp(dst []byte, ts int64) []byte {
	return Notation{Separator: ' '}.Append(dst, ts, nil)
}

// AppendTimestampTZ appends an instant as the clocks of zone show it, with their offset from UTC.
func AppendTimestampTZ(dst []byte, ts int64, zone *time.Location) []byte {
	return Notation{Separator: ' ', Offset: true}.Append(dst, ts, zone)
}

// Notation is a way to write timestamps.
type Notation struct {
	Separator     byte // between the date and the time
	Offset        bool // whether the offset from UTC follows
	OffsetMinutes bool // whether a whole-hour offset has minutes too
}

// Append appends a timestamp as the clocks of zone show it.
func (n Notation) Append(dst []byte, ts int64, zone *time.Location) []byte {
	if !IsFinite(ts) {
		return appendInfinity(dst, ts < 0)
	}
	offset := offsetAt(ts, zone)
	days, clock := split(ts + offset)
	c := civilOf(days)
	dst = appendClock(append(c.append(dst), n.Separator), uint64(clock))
	if n.Offset {
		dst = appendOffset(dst, offset, n.OffsetMinutes)
	}
	return appendEra(dst, c.year)
}

// AppendInterval appends an interval as 1 year 2 mons 3 days 04:05:06.
func AppendInterval(dst []byte, i Interval) []byte {
	start, afterNegative := len(dst), false
	separate := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && !negative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	units := [...]string{" year", " mon", " day"}
	for u, n := range [...]int32{i.Months / monthsPerYear, i.Months % monthsPerYear, i.Days} {
		if n == 0 {
			continue
		}
		separate(n < 0)
		dst = append(strconv.AppendInt(dst, int64(n), 10), units[u]...)
		if n != 1 {
			dst = append(dst, 's')
		}
	}
	if i.Micros == 0 && len(dst) > start {
		return dst
	}
	separate(i.Micros < 0)
	if i.Micros < 0 {
		return appendClock(append(dst, '-'), -uint64(i.Micros))
	}
	return appendClock(dst, uint64(i.Micros))
}

func appendInfinity(dst []byte, negative bool) []byte {
	if negative {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendEra(dst []byte, year int) []byte {
	if year <= 0 {
		return append(dst, " BC"...)
	}
	return dst
}

func tens(n uint32) byte { return byte('0' + n/10) }
func ones(n uint32) byte { return byte('0' + n%10) }

// appendPair appends n with at least two digits.
func appendPair(dst []byte, n uint64) []byte {
	if n >= 100 {
		return strconv.AppendUint(dst, n, 10)
	}
	return appendTwoDigits(dst, uint32(n))
}

func appendTwoDigits(dst []byte, n uint32) []byte { return append(dst, tens(n), ones(n)) }

func (c civil) append(dst []byte) []byte {
	year, _ := eraYear(c.year)
	y, m, d := uint32(year)%100, uint32(c.month), uint32(c.day)
	return append(appendPair(dst, uint64(year)/100), tens(y), ones(y), '-', tens(m), ones(m), '-', tens(d), ones(d))
}

func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/1e6, uint32(micros%1e6)
	m, s := uint32(seconds%3600)/60, uint32(seconds%60)
	dst = append(appendPair(dst, seconds/3600), ':', tens(m), ones(m), ':', tens(s), ones(s))
	if fraction == 0 {
		return dst
	}
	a, b, c := fraction/10000, fraction/100%100, fraction%100
	dst = append(dst, '.', tens(a), ones(a), tens(b), ones(b), tens(c), ones(c))
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

func appendOffset(dst []byte, offset int64, withMinutes bool) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	seconds := uint64(offset / Second)
	dst = appendPair(append(dst, sign), seconds/3600)
	if withMinutes || seconds%3600 != 0 {
		dst = appendPair(append(dst, ':'), seconds/60%60)
	}
	if seconds%60 != 0 {
		dst = appendPair(append(dst, ':'), seconds%60)
	}
	return dst
}
