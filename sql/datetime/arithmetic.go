package datetime

import (
	"math"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// AddDays returns the date that is n days later.
func AddDays(date int32, n int64) (int32, error) {
	if !IsFiniteDate(date) {
		return date, nil
	}
	return CheckDate(int64(date) + n)
}

// SubDates returns the number of days from b to a.
func SubDates(a, b int32) (int32, error) {
	if !IsFiniteDate(a) || !IsFiniteDate(b) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
	}
	return a - b, nil
}

// Midnight returns the timestamp at which a date begins.
func Midnight(date int32) (int64, error) {
	switch {
	case date == DateInfinity:
		return Infinity, nil
	case date == DateNegInfinity:
		return NegInfinity, nil
	case date >= endTimestampDay:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range for timestamp")
	}
	return int64(date) * Day, nil
}

// TimeOf returns microseconds as a time of day, dropping whole days.
func TimeOf(micros int64) int64 {
	_, clock := split(micros)
	return clock
}

// AddInterval adds i's months, then its days, by the calendar of zone, and then its time.
func AddInterval(ts int64, i Interval, zone *time.Location) (int64, error) {
	if !IsFinite(ts) {
		return ts, nil
	}
	var err error
	if i.Months != 0 {
		days, clock := split(ts + offsetAt(ts, zone))
		if ts, err = instant(civilOf(days).addMonths(i.Months).days(), clock, zone); err != nil {
			return 0, err
		}
	}
	if i.Days != 0 {
		days, clock := split(ts + offsetAt(ts, zone))
		if ts, err = instant(days+int64(i.Days), clock, zone); err != nil {
			return 0, err
		}
	}
	var c checked
	if ts = c.add(ts, i.Micros); c.overflow {
		return 0, ErrTimestampRange
	}
	return CheckTimestamp(ts)
}

// SubInterval is AddInterval of -i.
func SubInterval(ts int64, i Interval, zone *time.Location) (int64, error) {
	i, err := i.Neg()
	if err != nil {
		return 0, ErrTimestampRange
	}
	return AddInterval(ts, i, zone)
}

// instant returns when the clocks of zone show the given date and time.
func instant(days, clock int64, zone *time.Location) (int64, error) {
	local, err := join(days, clock)
	if err != nil {
		return 0, err
	}
	return FromLocal(local, zone)
}

// addMonths keeps the day of the month, or takes the last one of a shorter month.
func (c civil) addMonths(n int32) civil {
	years, month := floorDivMod(int64(c.month-1)+int64(n), monthsPerYear)
	c.year, c.month = c.year+int(years), int(month)+1
	c.day = min(c.day, daysInMonth(c.year, c.month))
	return c
}

// SubTimestamps returns the time from b to a, in days of 24 hours and a remainder.
func SubTimestamps(a, b int64) (Interval, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return Interval{}, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite timestamps")
	}
	var c checked
	micros := c.sub(a, b)
	return c.interval(0, micros/Day, micros%Day)
}

// Age returns the time from b to a in years, months and days of zone's calendar.
func Age(a, b int64, zone *time.Location) (Interval, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return Interval{}, ErrTimestampRange
	}
	var later, earlier moment
	later.set(max(a, b), zone)
	earlier.set(min(a, b), zone)
	borrowed, micros := split(later.clock - earlier.clock)
	days := later.day - earlier.day + int(borrowed)
	months := (later.year-earlier.year)*monthsPerYear + later.month - earlier.month
	for ; days < 0; months-- {
		days += daysInMonth(earlier.year, earlier.month)
	}
	age := Interval{int32(months), int32(days), micros}
	if a < b {
		return age.Neg()
	}
	return age, nil
}

// Bin returns the start of the stride-long bin that holds ts, where one bin starts at origin.
func Bin(stride Interval, ts, origin int64) (int64, error) {
	var c checked
	width, distance := c.add(c.scale(int64(stride.Days), Day), stride.Micros), c.sub(ts, origin)
	switch {
	case !IsFinite(ts):
		return ts, nil
	case !IsFinite(origin):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "origin out of range")
	case stride.Months != 0:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case c.overflow:
		return 0, ErrIntervalRange
	case width <= 0:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero")
	}
	_, into := floorDivMod(distance, width)
	if ts = c.sub(ts, into); c.overflow {
		return 0, ErrTimestampRange
	}
	return CheckTimestamp(ts)
}

// MakeDate returns the given date. A negative year is BC.
func MakeDate(year, month, day int32) (int32, error) {
	c := civil{int(year), int(month), int(day)}
	if year < 0 {
		c.year++
	}
	if year == 0 || !c.valid() {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", c.year, month, day)
	}
	date, err := CheckDate(c.days())
	if err != nil {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range: %d-%02d-%02d", c.year, month, day)
	}
	return date, nil
}

// MakeTime returns the given time of day.
func MakeTime(hour, minute int32, second float64) (int64, error) {
	if hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && math.Abs(second) < 61 {
		micros := roundMicros(second)
		if clock := int64(hour)*Hour + int64(minute)*Minute + micros; micros >= 0 && micros <= Minute && clock <= Day {
			return clock, nil
		}
	}
	return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02.6g", hour, minute, second)
}

// MakeInterval returns the sum of whole years, months, weeks, days, hours and minutes, and of seconds.
func MakeInterval(whole [6]int32, seconds float64) (Interval, error) {
	var sum intervalSum
	for i, u := range [...]unit{unitYear, unitMonth, unitWeek, unitDay, unitHour, unitMinute} {
		sum.addQuantity(u, int64(whole[i]), 0)
	}
	micros := sum.add(sum.micros, sum.truncate(math.RoundToEven(seconds*1e6)))
	return sum.interval(sum.years*monthsPerYear+sum.months, sum.days, micros)
}

// FromEpoch returns the instant that is the given seconds after 1970-01-01 00:00:00 UTC.
func FromEpoch(seconds float64) (int64, error) {
	switch {
	case math.IsNaN(seconds):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return Infinity, nil
	case math.IsInf(seconds, -1):
		return NegInfinity, nil
	case seconds < firstDay*secondsPerDay || seconds >= endTimestampDay*secondsPerDay:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range: \"%.6g\"", seconds)
	}
	return roundMicros(seconds-float64(postgresEpoch/Second)) + postgresEpoch, nil
}

// ZoneOfInterval returns the zone that is a fixed interval east of UTC.
func ZoneOfInterval(i Interval) (*time.Location, error) {
	if i.Months != 0 || i.Days != 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue,
			"interval time zone \"%s\" must not include months or days", AppendInterval(nil, i))
	}
	return time.FixedZone("", int(int32(i.Micros/Second))), nil
}

// ZoneOfLiteral returns the zone that text names inside a timestamp, where +03 lies east of UTC.
func ZoneOfLiteral(text string) (*time.Location, error) {
	if _, digits := cutSign(text); !isDigit(byteAt(digits, 0)) {
		return ResolveZone(text)
	} else if digits == text {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid input syntax for type numeric time zone: \"%s\"", text).
			WithHint(`Numeric time zones must have "-" or "+" as first character.`)
	}
	offset, err := readOffset(text)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "numeric time zone \"%s\" out of range", text)
	}
	return ZoneOfInterval(Interval{Micros: offset})
}
