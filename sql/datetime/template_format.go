package datetime

import (
	"fmt"
	"strconv"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// subject is what a template shows. An interval fills in a moment's parts as they are, signs and all.
type subject struct {
	moment
	isInterval bool
	zoneName   string
}

// AppendTimestamp appends a finite timestamp. A nil zone marks one without time zone.
func (t Template) AppendTimestamp(dst []byte, ts int64, zone *time.Location) []byte {
	var s subject
	if s.set(ts, zone); zone != nil {
		s.zoneName, _ = ToTime(ts).In(zone).Zone()
	}
	for i := range t {
		// Most of a template is separators and pairs of digits.
		switch n := &t[i]; {
		case n.slot == literalSlot && len(n.text) == 1:
			dst = append(dst, n.text[0])
		case n.unpadded || n.ordinal != "":
			dst = n.append(dst, &s)
		case n.slot == yearSlot && n.width == len("YYYY") && s.year > 0:
			dst = appendPair(appendPair(dst, uint64(s.year)/100), uint64(s.year)%100)
		case n.slot == monthSlot:
			dst = appendTwoDigits(dst, uint32(s.month))
		case n.slot == daySlot:
			dst = appendTwoDigits(dst, uint32(s.day))
		case n.slot >= hour12Slot && n.slot <= secondSlot:
			dst = appendTwoDigits(dst, uint32(n.value(&s)))
		default:
			dst = n.append(dst, &s)
		}
	}
	return dst
}

// AppendInterval appends an interval.
func (t Template) AppendInterval(dst []byte, i Interval) ([]byte, error) {
	parts := civil{int(i.Months / monthsPerYear), int(i.Months % monthsPerYear), int(i.Days)}
	s := subject{moment: moment{civil: parts, clock: i.Micros}, isInterval: true}
	for i := range t {
		if slot := t[i].slot; slot >= weekdaySlot {
			return nil, sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		} else if slot == julianSlot || slot == isoYearSlot || slot == isoWeekSlot || slot == isoDayOfYearSlot {
			return nil, sqlerr.Unsupported(sqlerr.Pos{}, "the pattern "+t[i].name+" for an interval")
		}
		dst = t[i].append(dst, &s)
	}
	return dst, nil
}

func (n *templateNode) append(dst []byte, s *subject) []byte {
	switch n.slot {
	case literalSlot:
		return append(dst, n.text...)
	case fixedSlot:
		return dst
	case zoneNameSlot:
		return n.appendCased(dst, s.zoneName)
	case offsetSlot, offsetHourSlot, offsetMinuteSlot:
		return n.appendOffset(dst, s.offset)
	case meridiemSlot, eraSlot, monthNameSlot, dayNameSlot, romanMonthSlot:
		return n.appendWord(dst, s)
	case quarterSlot:
		if s.month == 0 {
			return dst
		}
	}
	value := n.value(s)
	if n.slot == commaYearSlot {
		dst = fmt.Appendf(dst, "%d,%03d", value/1000, value%1000)
	} else {
		dst = n.appendNumber(dst, value, s)
	}
	if n.ordinal != "" {
		dst = appendInCaseOf(dst, ordinalSuffix(max(value, -value)), n.ordinal)
	}
	return dst
}

func (n *templateNode) appendNumber(dst []byte, value int64, s *subject) []byte {
	width := n.width
	switch {
	case n.slot == fractionSlot: // always in full, sign included
	case n.unpadded:
		width = 0
	case n.slot == hour12Slot && s.clock <= -Hour, n.slot == yearSlot && s.isInterval && s.year < 0 && width > 1:
		width++
	case value < 0 && n.slot != daySlot && n.slot != dayOfYearSlot && n.slot != weekSlot:
		width++
	}
	if value < 0 {
		dst, value, width = append(dst, '-'), -value, width-1
	}
	if width == 2 && uint64(value) < 100 {
		return appendTwoDigits(dst, uint32(value))
	}
	for limit := int64(10); width > 1; limit, width = limit*10, width-1 {
		if value < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, value, 10)
}

func ordinalSuffix(n int64) string {
	if n%10 > 3 || n/10%10 == 1 {
		return "TH"
	}
	return [...]string{"TH", "ST", "ND", "RD"}[n%10]
}

func (n *templateNode) value(s *subject) int64 {
	switch n.slot {
	case hour12Slot:
		if hour := s.clock / Hour % 12; hour != 0 {
			return hour
		}
		return 12
	case hour24Slot:
		return s.clock / Hour
	case minuteSlot:
		return s.clock % Hour / Minute
	case secondSlot:
		return s.clock % Minute / Second
	case fractionSlot:
		return s.clock % Second / precisionSteps[n.width]
	case daySecondsSlot:
		return s.clock / Second
	case yearSlot, commaYearSlot, isoYearSlot:
		return n.year(s)
	case centurySlot:
		if s.isInterval {
			return int64(s.year / 100)
		}
		return ordinalPeriod(s.year, 100)
	default:
		return n.calendarValue(s)
	}
}

func (n *templateNode) year(s *subject) int64 {
	year := s.year
	if n.slot == isoYearSlot {
		year = s.isoYear()
	}
	if !s.isInterval {
		year, _ = eraYear(year)
	}
	if n.slot != commaYearSlot && n.width < len("YYYY") {
		return int64(year) % (Second / precisionSteps[n.width])
	}
	return int64(year)
}

func (n *templateNode) calendarValue(s *subject) int64 {
	switch n.slot {
	case quarterSlot:
		return int64(s.month-1)/3 + 1
	case monthSlot:
		return int64(s.month)
	case daySlot:
		return int64(s.day)
	case dayOfYearSlot:
		return s.daysIntoYear()
	case isoDayOfYearSlot:
		return s.isoDayOfYear()
	case monthWeekSlot:
		return int64(s.day-1)/7 + 1
	case weekSlot:
		return (s.daysIntoYear()-1)/7 + 1
	case isoWeekSlot:
		return s.isoWeek()
	case weekdaySlot:
		return weekday(s.date) + 1
	case isoWeekdaySlot:
		return isoWeekday(s.date)
	default:
		return s.date + julianEpoch
	}
}

func (s *subject) daysIntoYear() int64 {
	if s.isInterval {
		return int64(s.year*monthsPerYear+s.month)*daysPerMonth + int64(s.day)
	}
	return s.dayOfYear()
}

func (n *templateNode) appendWord(dst []byte, s *subject) []byte {
	index := 0
	switch {
	case n.slot == meridiemSlot && s.clock%Day >= 12*Hour, n.slot == eraSlot && s.year <= 0:
		index = 1
	case n.slot == dayNameSlot:
		index = int(weekday(s.date))
	case n.slot == meridiemSlot || n.slot == eraSlot:
	// Only an interval, in Roman numerals, has a month below 1.
	case s.month > 0:
		index = s.month - 1
	case s.month < 0:
		index = monthsPerYear + s.month
	case s.year > 0:
		index = monthsPerYear - 1
	case s.year == 0:
		return dst
	}
	word := n.words()[index]
	dst = n.appendCased(dst, word[:min(len(word), n.width)])
	for pad := n.width - len(word); pad > 0 && !n.unpadded; pad-- {
		dst = append(dst, ' ')
	}
	return dst
}

func (n *templateNode) appendCased(dst []byte, word string) []byte {
	return appendInCaseOf(dst, word, n.text)
}

// appendInCaseOf gives word's first letter the case of model's first, and the others that of its third or last.
func appendInCaseOf(dst []byte, word, model string) []byte {
	const lowerBit = 'a' - 'A'
	caseBit := model[0] & lowerBit
	for _, c := range []byte(word) {
		if isLetter(c) {
			c = c&^lowerBit | caseBit
		}
		dst, caseBit = append(dst, c), model[min(2, len(model)-1)]&lowerBit
	}
	return dst
}

func (n *templateNode) appendOffset(dst []byte, offset int64) []byte {
	size := uint64(max(offset, -offset) / Minute)
	if n.slot == offsetMinuteSlot {
		return appendPair(dst, size%60)
	}
	sign := byte('+')
	if offset < 0 {
		sign = '-'
	}
	if dst = append(dst, sign); n.slot == offsetSlot && n.unpadded {
		dst = strconv.AppendUint(dst, size/60, 10)
	} else {
		dst = appendPair(dst, size/60)
	}
	if n.slot == offsetSlot && offset%Hour != 0 {
		dst = appendPair(append(dst, ':'), size%60)
	}
	return dst
}
