package datetime

import "time"

// moment is a finite date and time as a calendar and a clock show it.
type moment struct {
	civil
	date          int64
	clock, offset int64
}

// set fills m in place, since a moment that is returned is slow to copy.
func (m *moment) set(ts int64, zone *time.Location) {
	m.offset = offsetAt(ts, zone)
	m.date, m.clock = split(ts + m.offset)
	m.civil = civilOf(m.date)
}

// weekday counts from Sunday, 0.
func weekday(date int64) int64 {
	_, day := floorDivMod(date+int64(time.Thursday), 7)
	return day
}

// isoWeekday counts from Monday, 1.
func isoWeekday(date int64) int64 { return weekday(date-1) + 1 }

// mondayOf returns the start of a date's ISO week.
func mondayOf(date int64) int64 { return date - isoWeekday(date) + 1 }

// isoYearStart returns the Monday of the week that holds 4 January.
func isoYearStart(year int) int64 { return mondayOf(civil{year, 1, 4}.days()) }

// isoYear is the year of the week's Thursday.
func (m *moment) isoYear() int { return civilOf(mondayOf(m.date) + 3).year }

func (m *moment) isoDayOfYear() int64 { return m.date - isoYearStart(m.isoYear()) + 1 }

func (m *moment) isoWeek() int64 { return (m.isoDayOfYear() + 6) / 7 }

func (m *moment) dayOfYear() int64 { return m.date - civil{m.year, 1, 0}.days() }

// ordinalPeriod numbers years, centuries or millennia: 1 starts with AD 1 and -1 ends with 1 BC.
func ordinalPeriod(year, length int) int64 {
	n, bc := eraYear(year)
	if n = (n + length - 1) / length; bc {
		return int64(-n)
	}
	return int64(n)
}
