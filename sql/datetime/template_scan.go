package datetime

import (
	"cmp"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// ParseDate reads a date as to_date does.
func (t Template) ParseDate(text string) (int32, error) {
	s := scanner{rest: text}
	days, _, err := s.scan(t)
	if err != nil {
		return 0, explain(err, "date", text)
	}
	date, err := CheckDate(days)
	if err != nil {
		return 0, explain(errValueRange, "date", text)
	}
	return date, nil
}

// ParseTimestamp reads an instant as to_timestamp does.
func (t Template) ParseTimestamp(text string, zone *time.Location) (int64, error) {
	s := scanner{rest: text}
	days, clock, err := s.scan(t)
	if err != nil {
		return 0, explain(err, "timestamp", text)
	}
	return s.instant(days, clock, zone)
}

// instant applies the offset that was read, or else zone.
func (s *scanner) instant(days, clock int64, zone *time.Location) (int64, error) {
	if s.offsetSign != 0 {
		clock, zone = clock-s.offsetSign*(s.values[offsetHourSlot]*Hour+s.values[offsetMinuteSlot]*Minute), nil
	}
	ts, err := instant(days, clock, zone)
	if s.precision != 0 {
		ts = RoundTimestamp(ts, s.precision)
	}
	return ts, err
}

// scanner reads text by a template. As in PostgreSQL, a value of zero counts as not given.
type scanner struct {
	rest   string
	values [slotCount]int64
	// skipped counts the blanks and separators taken beyond those that the template has.
	skipped int
	nodes   int // of the template that were reached

	fixed, twelveHour bool
	iso, gregorian    bool
	offsetSign        int64
	precision         int
}

func badFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, format, args...)
}

func isSeparator(c byte) bool { return isSpace(c) || c > ' ' && c <= '~' && !isAlnum(c) }

func (s *scanner) skipBlanks() {
	blanks, rest := cutWhile(s.rest, isSpace)
	s.rest, s.skipped = rest, s.skipped+len(blanks)
}

func (s *scanner) scan(t Template) (days, clock int64, err error) {
	text := s.rest
	for i := 0; i < len(t) && s.rest != ""; i++ {
		node := &t[i]
		s.nodes++
		s.fixed = s.fixed || node.slot == fixedSlot
		if !s.fixed && (node.slot != literalSlot || i == 0) {
			s.skipBlanks()
		}
		if node.slot == literalSlot {
			s.literal(node)
			continue
		}
		if err := s.pattern(node, t[i+1:], strings.HasSuffix(text[:len(text)-len(s.rest)], "-")); err != nil {
			return 0, 0, err
		}
		if !s.fixed {
			s.skipped = 0
			s.skipBlanks()
		}
	}
	if s.iso && s.gregorian {
		return 0, 0, badFormat("invalid combination of date conventions").
			WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	if clock, err = s.clock(); err != nil {
		return 0, 0, err
	}
	days, err = s.date()
	return days, clock, err
}

func (s *scanner) literal(node *templateNode) {
	_, size := utf8.DecodeRuneInString(s.rest)
	switch punctuation := !node.quoted && isSeparator(node.text[0]); {
	case s.fixed:
	case punctuation && !isSeparator(byteAt(s.rest, 0)), !punctuation && s.skipped > 0:
		s.skipped--
		return
	}
	s.rest = s.rest[size:]
}

func (s *scanner) pattern(node *templateNode, following Template, afterMinus bool) error {
	into := node.slot
	switch into {
	case fixedSlot:
		return nil
	case zoneNameSlot, offsetSlot:
		return sqlerr.New(sqlerr.FeatureNotSupported, "formatting field \"%s\" is only supported in to_char", node.text)
	case centurySlot, commaYearSlot, monthWeekSlot, isoDayOfYearSlot:
		return sqlerr.Unsupported(sqlerr.Pos{}, "reading the pattern "+node.name)
	case offsetHourSlot:
		s.readOffsetSign(afterMinus)
	case offsetMinuteSlot:
		s.offsetSign |= 1 // positive, unless it is already -1
	case hour12Slot:
		s.twelveHour, into = true, hour24Slot
	case meridiemSlot:
		s.twelveHour = true
	case isoYearSlot, isoWeekSlot, isoWeekdaySlot:
		s.iso = true
	case monthNameSlot, romanMonthSlot:
		s.gregorian, into = true, monthSlot
	case yearSlot, monthSlot, daySlot, dayOfYearSlot, weekSlot, weekdaySlot:
		s.gregorian = true
	default:
	}
	read := s.number
	if node.words() != nil {
		read = s.word
	}
	value, err := read(node, following)
	if old := s.values[into]; err == nil && old != 0 && old != value && into != quarterSlot {
		return badFormat("conflicting values for \"%s\" field in formatting string", node.text)
	}
	s.values[into] = value
	return err
}

func (s *scanner) readOffsetSign(afterMinus bool) {
	// A minus sign may already have been taken for a separator.
	negative := afterMinus && s.skipped > 0
	if c := byteAt(s.rest, 0); c == '+' || c == '-' || c == ' ' {
		negative, s.rest = c == '-', s.rest[1:]
	}
	if s.offsetSign = 1; negative {
		s.offsetSign = -1
	}
}

// word returns the place, counted from 1, of the longest of the pattern's words that comes next.
func (s *scanner) word(node *templateNode, _ Template) (int64, error) {
	place, length := 0, 0
	for i, word := range node.words() {
		word = word[:min(len(word), node.width)]
		if len(word) > length && strings.EqualFold(word, s.rest[:min(len(word), len(s.rest))]) {
			place, length = i+1, len(word)
		}
	}
	if place == 0 {
		found, _, _ := strings.Cut(s.rest, " ")
		return 0, badFormat("invalid value \"%s\" for \"%s\"", found, node.text).
			WithDetail("The given value did not match any of the allowed values for this field.")
	}
	s.rest = s.rest[length:]
	return int64(place), nil
}

// startsWithDigit reports whether the text for t must start with a digit.
func (t Template) startsWithDigit() bool {
	switch {
	case len(t) == 0:
		return false
	case t[0].slot == literalSlot:
		return isDigit(t[0].text[0])
	}
	return t[0].words() == nil && t[0].slot != fixedSlot && (t[0].slot < zoneNameSlot || t[0].slot == offsetMinuteSlot)
}

// number takes all the digits there are, unless another number follows directly.
func (s *scanner) number(node *templateNode, following Template) (int64, error) {
	_, s.rest = cutWhile(s.rest, isSpace)
	width := node.width
	if node.slot == daySecondsSlot {
		width = len(node.name)
	}
	field, exact := s.rest, !node.unpadded && node.ordinal == "" && following.startsWithDigit()
	if exact {
		if len(field) < width {
			return 0, badFormat("source string too short for \"%s\" formatting field", node.text)
		}
		field = field[:width]
	}
	negative, digits := cutSign(field)
	value, rest := cutNumber(digits)
	length := len(field) - len(rest)
	switch {
	case rest == digits || exact && rest != "":
		return 0, badFormat("invalid value \"%.*s\" for \"%s\"", width, s.rest, node.text).WithDetail("Value must be an integer.")
	case value > math.MaxInt32:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "value for \"%s\" in source string is out of range", node.text)
	case negative:
		value = -value
	}
	s.rest = s.rest[min(length+len(node.ordinal), len(s.rest)):]
	return s.widen(node, value, length), nil
}

// widen turns a fraction into microseconds, and a short year into the nearest to 2020.
func (s *scanner) widen(node *templateNode, value int64, digits int) int64 {
	switch {
	case node.slot == fractionSlot:
		if node.name == "MS" {
			return value * precisionSteps[min(digits, node.width)]
		}
		if node.name != "US" {
			s.precision = node.width
		}
		return value * precisionSteps[min(digits, len(precisionSteps)-1)]
	case node.slot != yearSlot && node.slot != isoYearSlot, node.width == len("YYYY"), digits >= len("YYYY"):
		return value
	case value < 100:
		return int64(nearestYear(int(value)))
	case value < 520:
		return value + 2000
	}
	return value + 1000
}

func (s *scanner) clock() (int64, error) {
	v := &s.values
	parts := [...]int64{v[daySecondsSlot] / 3600, v[daySecondsSlot] / 60 % 60, v[daySecondsSlot] % 60}
	for i, given := range v[hour24Slot : secondSlot+1] {
		if given != 0 {
			parts[i] = given
		}
	}
	hour, minute, second := parts[0], parts[1], parts[2]
	if s.twelveHour {
		if hour < 1 || hour > 12 {
			return 0, badFormat("hour \"%d\" is invalid for the 12-hour clock", hour).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		hour = hour%12 + max(v[meridiemSlot]-1, 0)*12
	}
	switch {
	case uint64(hour) > 23 || uint64(minute) > 59 || uint64(second) > 59 || uint64(v[fractionSlot]) >= 1e6:
		return 0, errFieldRange
	case uint64(v[offsetHourSlot]) > maxOffsetHours || uint64(v[offsetMinuteSlot]) > 59:
		return 0, errOffsetRange
	}
	return hour*Hour + minute*Minute + second*Second + v[fractionSlot], nil
}

func (s *scanner) date() (int64, error) {
	v := &s.values
	c := civil{int(v[yearSlot] + v[isoYearSlot]), int(v[monthSlot]), int(v[daySlot])}
	if v[eraSlot] == int64(len(eras)) {
		c.year = -c.year
	}
	if c.year < 0 {
		c.year++
	}
	ofYear := v[dayOfYearSlot]
	if v[weekSlot] != 0 {
		ofYear = (v[weekSlot]-1)*7 + 1
	}
	switch {
	case v[julianSlot] != 0:
		return v[julianSlot] - julianEpoch, nil
	case v[isoWeekSlot] != 0:
		sinceMonday := min(uint64(cmp.Or(v[isoWeekdaySlot], 1)-1), 6) // a day out of range counts as Sunday
		return isoYearStart(c.year) + (v[isoWeekSlot]-1)*7 + int64(sinceMonday), nil
	case ofYear != 0 && (c.month <= 1 || c.day <= 1):
		if v[yearSlot] == 0 {
			return 0, badFormat("cannot calculate day of year without year information")
		}
		days := civil{c.year, 1, int(ofYear)}.days()
		if civilOf(days).year != c.year {
			return 0, errFieldRange
		}
		return days, nil
	}
	if c.month, c.day = cmp.Or(c.month, 1), cmp.Or(c.day, 1); !c.valid() {
		return 0, errFieldRange
	}
	return c.days(), nil
}
