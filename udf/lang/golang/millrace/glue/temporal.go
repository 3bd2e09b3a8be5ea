package glue

import (
	"math"
	"reflect"
	"time"

	"github.com/millrace-sql/millrace/udf/lang/golang/millrace"
)

const (
	daySeconds      = 24 * 60 * 60
	dayMicroseconds = daySeconds * 1_000_000
)

// temporal returns the codec for a date, a time or an interval, or nil.
func temporal(t reflect.Type, sql *Type) *codec {
	switch t {
	case reflect.TypeFor[time.Time]():
		switch sql.Kind {
		case "date":
			return convert(fromDate, toDate)
		case "timestamp":
			return convert(fromTimestamp, func(t time.Time) int64 { return toTimestamp(wallClock(t)) })
		case "timestamptz":
			return convert(fromTimestamp, toTimestamp)
		}
	case reflect.TypeFor[time.Duration]():
		switch sql.Kind {
		case "time":
			return convert(func(n int64) time.Duration { return time.Duration(n) * time.Microsecond }, time.Duration.Microseconds)
		case "interval":
			return convert(toDuration, func(d time.Duration) millrace.Interval { return millrace.Interval{Microseconds: d.Microseconds()} })
		}
	case reflect.TypeFor[millrace.Interval]():
		if sql.Kind == "interval" {
			return same[millrace.Interval]()
		}
	}
	return nil
}

// wallClock returns the time in UTC at which a clock shows what t's own does.
func wallClock(t time.Time) time.Time {
	if t.Equal(millrace.Infinity) || t.Equal(millrace.NegativeInfinity) {
		return t
	}
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second)
}

func fromDate(days int32) time.Time {
	switch days {
	case math.MaxInt32:
		return millrace.Infinity
	case math.MinInt32:
		return millrace.NegativeInfinity
	}
	return time.Unix(int64(days)*daySeconds, 0).UTC()
}

func toDate(t time.Time) int32 {
	seconds := wallClock(t).Unix()
	days := seconds / daySeconds
	if seconds%daySeconds < 0 {
		days--
	}
	switch {
	case t.Equal(millrace.Infinity):
		return math.MaxInt32
	case t.Equal(millrace.NegativeInfinity):
		return math.MinInt32
	case days <= math.MinInt32 || days >= math.MaxInt32:
		refuse(codeTimeRange, "date out of range")
	}
	return int32(days)
}

func fromTimestamp(microseconds int64) time.Time {
	switch microseconds {
	case math.MaxInt64:
		return millrace.Infinity
	case math.MinInt64:
		return millrace.NegativeInfinity
	}
	return time.UnixMicro(microseconds).UTC()
}

func toTimestamp(t time.Time) int64 {
	switch {
	case t.Equal(millrace.Infinity):
		return math.MaxInt64
	case t.Equal(millrace.NegativeInfinity):
		return math.MinInt64
	case !t.Before(time.UnixMicro(math.MaxInt64)) || t.Before(time.UnixMicro(math.MinInt64+1)):
		refuse(codeTimeRange, "timestamp out of range")
	}
	return t.UnixMicro()
}

// toDuration counts a day as 24 hours, as SQL does when it compares intervals.
func toDuration(i millrace.Interval) time.Duration {
	const most = math.MaxInt64 / int64(time.Microsecond)
	fits := func(n, limit int64) bool { return n >= -limit && n <= limit }
	microseconds := int64(i.Days)*dayMicroseconds + i.Microseconds
	if i.Months != 0 || !fits(int64(i.Days), most/dayMicroseconds) || !fits(i.Microseconds, most) || !fits(microseconds, most) {
		refuse(codeTimeRange, "the Go type time.Duration cannot hold an interval with months, or one of over 292 years; use millrace.Interval")
	}
	return time.Duration(microseconds) * time.Microsecond
}
