package datetime

import (
	"math"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Lengths of time, in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// The values that sort after and before all others.
const (
	Infinity        int64 = math.MaxInt64
	NegInfinity     int64 = math.MinInt64
	DateInfinity    int32 = math.MaxInt32
	DateNegInfinity int32 = math.MinInt32
)

const (
	secondsPerDay = 86400
	daysPerMonth  = 30 // wherever a month must have a length
	monthsPerYear = 12

	julianEpoch = 2440588 // the Julian day of 1970-01-01
	// postgresEpoch is 2000-01-01, around which PostgreSQL rounds timestamps.
	postgresEpoch = 10957 * Day

	firstDay        = -julianEpoch             // 4714-11-24 BC
	endDateDay      = 2147483494 - julianEpoch // 5874898-01-01
	endTimestampDay = 106751982                // 294247-01-01, the last new year that int64 holds
)

// The errors of arithmetic that leaves a type's range.
var (
	ErrDateRange      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
	ErrTimestampRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
	ErrIntervalRange  = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

// IsFinite reports whether a timestamp is neither of the infinities.
func IsFinite(ts int64) bool { return ts != Infinity && ts != NegInfinity }

// IsFiniteDate reports whether a date is neither of the infinities.
func IsFiniteDate(date int32) bool { return date != DateInfinity && date != DateNegInfinity }

// FromTime returns the instant t as a timestamp, dropping its nanoseconds.
func FromTime(t time.Time) int64 { return t.UnixMicro() }

// ToTime returns a timestamp as a time in UTC.
func ToTime(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// CheckTimestamp returns ts, or an error if it is not a finite timestamp in range.
func CheckTimestamp(ts int64) (int64, error) {
	if ts < firstDay*Day || ts >= endTimestampDay*Day {
		return 0, ErrTimestampRange
	}
	return ts, nil
}

// CheckDate returns days as a date, or an error if it is out of range.
func CheckDate(days int64) (int32, error) {
	if days < firstDay || days >= endDateDay {
		return 0, ErrDateRange
	}
	return int32(days), nil
}

// civil is a day of the proleptic Gregorian calendar. Year 0 is 1 BC.
type civil struct{ year, month, day int }

// The conversions count from a 1 March so long ago that every year of interest
// is positive, which puts leap days last and keeps the divisions unsigned.
const (
	daysPerEra  = 146097 // in 400 years
	shiftEras   = 1 << 24
	shiftYears  = shiftEras * 400
	shiftedDays = shiftEras*daysPerEra + 719468
)

func (c civil) days() int64 {
	wraps := uint64(int64(c.month)-3) >> 63 // 1 before March
	year, month := uint64(int64(c.year)+shiftYears)-wraps, uint64(c.month)+wraps*monthsPerYear
	centuries := year / 100
	return int64(year*365+year/4-centuries+centuries/4+(153*month-457)/5) + int64(c.day) - 1 - shiftedDays
}

func civilOf(days int64) civil {
	quarters := 4*uint64(days+shiftedDays) + 3
	century, ofCentury := quarters/daysPerEra, uint32(quarters%daysPerEra)|3
	ofYear := ofCentury % 1461 / 4
	month := (5*ofYear + 461) / 153
	wraps := (month + 3) / 16 // 1 past December, without a branch that scattered dates would mispredict
	return civil{int(int64(century*100)-shiftYears) + int(ofCentury/1461+wraps), int(month - wraps*monthsPerYear), int(ofYear-(153*month-457)/5) + 1}
}

var monthLengths = [...]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func daysInMonth(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return int(monthLengths[month])
}

func (c civil) valid() bool {
	return c.month >= 1 && c.month <= monthsPerYear && c.day >= 1 && c.day <= daysInMonth(c.year, c.month)
}

// eraYear returns the year as people count it: there is no year zero.
func eraYear(year int) (n int, bc bool) {
	if year <= 0 {
		return 1 - year, true
	}
	return year, false
}

// floorDivMod divides by a positive number, leaving a remainder that is not negative.
func floorDivMod(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

// split cuts a finite timestamp into its date and its time of day.
func split(ts int64) (days, clock int64) { return floorDivMod(ts, Day) }

// join is the inverse of split. The clock may reach a few days either way.
func join(days, clock int64) (int64, error) {
	extra, clock := split(clock)
	if days += extra; days < firstDay || days >= endTimestampDay {
		return 0, ErrTimestampRange
	}
	return days*Day + clock, nil
}

// checked does integer arithmetic and remembers whether any of it overflowed.
type checked struct{ overflow bool }

func (c *checked) add(a, b int64) int64 {
	sum := a + b
	c.overflow = c.overflow || (sum > a) != (b > 0)
	return sum
}

func (c *checked) sub(a, b int64) int64 {
	difference := a - b
	c.overflow = c.overflow || (difference < a) != (b > 0)
	return difference
}

// scale multiplies by a positive factor.
func (c *checked) scale(a, factor int64) int64 {
	c.overflow = c.overflow || a > math.MaxInt64/factor || a < math.MinInt64/factor
	return a * factor
}

func (c *checked) narrow(a int64) int32 {
	c.overflow = c.overflow || a != int64(int32(a))
	return int32(a)
}

func (c *checked) truncate(f float64) int64 {
	if f >= math.MinInt64 && f < math.MaxInt64 {
		return int64(f)
	}
	c.overflow = true
	return 0
}

// interval returns the interval of the given parts, unless anything overflowed.
func (c *checked) interval(months, days, micros int64) (Interval, error) {
	i := Interval{c.narrow(months), c.narrow(days), micros}
	if c.overflow {
		return Interval{}, ErrIntervalRange
	}
	return i, nil
}

var precisionSteps = [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// RoundTime rounds microseconds, half away from zero, to 0 to 6 fractional digits of a second.
func RoundTime(micros int64, precision int) int64 {
	step := precisionSteps[precision]
	if micros < 0 {
		return (micros - step/2) / step * step
	}
	return (micros + step/2) / step * step
}

// RoundTimestamp rounds a timestamp to 0 to 6 fractional digits of a second.
func RoundTimestamp(ts int64, precision int) int64 {
	if !IsFinite(ts) {
		return ts
	}
	return RoundTime(ts-postgresEpoch, precision) + postgresEpoch
}
