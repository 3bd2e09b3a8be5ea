package datetime

// Grain is the part of a finite timestamp without time zone that decides a result.
type Grain uint8

// The grains.
const (
	WholeTimestamp Grain = iota
	DateOnly
	MinuteOfDay
)

// ExtractionGrain returns what decides the value of f.
func (f Field) ExtractionGrain() Grain {
	switch {
	case f.unit == unitMinute || f.unit == unitHour:
		return MinuteOfDay
	case f.unit >= unitDayOfWeek && f.unit <= unitISOYear:
		return DateOnly
	}
	return f.TruncationGrain()
}

// TruncationGrain returns what decides the start of the unit f.
func (f Field) TruncationGrain() Grain {
	if f.unit >= unitDay && f.unit <= unitMillennium {
		return DateOnly
	}
	return WholeTimestamp
}

// Of numbers the date or the minute of a finite timestamp, from zero on.
func (g Grain) Of(ts int64) uint32 {
	sinceFirst := uint64(ts - firstDay*Day)
	if g == MinuteOfDay {
		return uint32(sinceFirst % uint64(Day) / uint64(Minute))
	}
	return uint32(sinceFirst / uint64(Day))
}
