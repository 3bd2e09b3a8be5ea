package datetime

import (
	"math"
	"slices"
	"strings"
	"time"
)

// fieldSet is a set of the things that a date and time may state, each at most once.
type fieldSet uint16

const (
	yearField fieldSet = 1 << iota
	monthField
	dayField
	dayOfYearField
	clockField
	zoneField
	meridiemField
	eraField
	weekdayField
	specialField

	dateFields = yearField | monthField | dayField
)

// decoder gathers a date and time from tokens. What a bare number means
// depends on which fields the tokens before it have stated.
type decoder struct {
	rules    Rules
	timeOnly bool
	zone     *time.Location

	seen     fieldSet
	repeated bool // a field was stated twice

	civil
	dayOfYear       int
	hour, pastHour  int64
	offset, special int64

	hasOffset, pm, bc      bool
	namedMonth, monthFirst bool
	shortYear, exactYear   bool // 24 for 2024; a computed year, in which 0 is 1 BC
	julianNext, clockNext  bool // after the labels J and T
}

func (d *decoder) has(fields fieldSet) bool { return d.seen&fields == fields }

func (d *decoder) state(fields fieldSet) {
	d.repeated = d.repeated || d.seen&fields != 0
	d.seen |= fields
}

func (d *decoder) clock() int64 { return d.hour*Hour + d.pastHour }

func (d *decoder) decode(text string) error {
	tokens, err := tokenize(make([]token, 0, maxTokens), text)
	if err != nil {
		return err
	}
	for i, t := range tokens {
		// A time may start with a date, which it ignores.
		leadingDate := i == 0 && len(tokens) > 1 && (tokens[1].kind == clockToken || tokens[len(tokens)-1].kind == dateToken)
		if err := d.token(t, !d.timeOnly || leadingDate); err != nil {
			return err
		}
		if d.repeated {
			return errSyntax
		}
	}
	return d.finish()
}

func (d *decoder) token(t token, mayBeDate bool) error {
	switch t.kind {
	case wordToken:
		return d.word(t.text)
	case clockToken:
		return d.colonClock(t.text)
	case signedToken:
		return d.zoneOffset(t.text)
	case dateToken:
		if mayBeDate && !d.clockNext && !d.has(monthField|dayField) {
			return d.date(t.text)
		}
		return d.zoneOrCompactClock(t.text)
	}
	whole, _, fractional := strings.Cut(t.text, ".")
	switch {
	case d.julianNext:
		return d.julian(t.text)
	case d.clockNext || !mayBeDate || d.timeOnly && !fractional:
		return d.compactClock(t.text)
	case fractional && d.seen&dateFields == 0:
		return d.date(t.text)
	case fractional && len(whole) > 2:
		return d.compactClock(t.text)
	case len(t.text) >= len("yymmdd") && (d.seen&dateFields == 0 || !d.has(clockField)):
		return d.compact(t.text)
	}
	return d.number(t.text)
}

func (d *decoder) word(word string) error {
	if minutes, ok := abbreviations[word]; ok {
		d.setOffset(minutes * Minute)
		return nil
	}
	switch word {
	case "at", "on":
	case "t":
		if !d.timeOnly && !d.has(dateFields) {
			return errSyntax
		}
		d.clockNext = true
	case "j", "jd", "julian":
		d.julianNext = true
	case "am", "pm":
		d.pm = word == "pm"
		d.state(meridiemField)
	case "ad", "bc":
		d.bc = word == "bc"
		d.state(eraField)
	case "allballs":
		d.state(clockField)
		d.setOffset(0)
	case "epoch":
		d.state(specialField)
	case "infinity":
		d.special = Infinity
		d.state(specialField)
	case "-infinity":
		d.special = NegInfinity
		d.state(specialField)
	case "now", "today", "tomorrow", "yesterday":
		return d.relative(word)
	default:
		return d.name(word)
	}
	return nil
}

// name reads the name of a month, a weekday or a zone.
func (d *decoder) name(word string) error {
	switch month := monthNamed(word); {
	case month != 0 && !d.timeOnly:
		if d.has(monthField) && !d.namedMonth && !d.has(dayField) && d.month >= 1 && d.month <= 31 {
			d.day = d.month // as in 4 March
			d.state(dayField)
		} else {
			d.state(monthField)
		}
		d.month, d.namedMonth = month, true
	case isWeekday(word) && !d.timeOnly:
		d.state(weekdayField)
	default:
		if d.zone = namedZone(word); d.zone == nil {
			return errSyntax
		}
		d.state(zoneField)
	}
	return nil
}

// MayBeRelative reports whether text has a word, such as today, whose meaning depends on the clock.
func MayBeRelative(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"now", "today", "tomorrow", "yesterday"}, func(word string) bool { return strings.Contains(text, word) })
}

func (d *decoder) relative(word string) error {
	if d.rules == Strict || d.timeOnly && word != "now" {
		return errSyntax
	}
	now := FromTime(time.Now())
	offset := offsetAt(now, d.zone)
	days, clock := split(now + offset)
	switch word {
	case "now":
		d.setClock(clock)
		d.setOffset(offset)
	case "tomorrow":
		days++
	case "yesterday":
		days--
	}
	d.setDays(days)
	return nil
}

func (d *decoder) setDays(days int64) {
	d.civil, d.exactYear = civilOf(days), true
	d.state(dateFields)
}

func (d *decoder) setClock(micros int64) {
	d.hour, d.pastHour = micros/Hour, micros%Hour
	d.state(clockField)
}

func (d *decoder) setOffset(offset int64) {
	d.offset, d.hasOffset = offset, true
	d.state(zoneField)
}

func (d *decoder) zoneOffset(s string) error {
	offset, err := readOffset(s)
	d.setOffset(offset)
	return err
}

// zoneOrCompactClock reads europe/paris or 050607-08.
func (d *decoder) zoneOrCompactClock(s string) (err error) {
	if !isDigit(s[0]) {
		d.state(zoneField)
		d.zone, err = ResolveZone(s)
		return err
	}
	minus := strings.IndexByte(s, '-')
	if minus < 0 || d.has(clockField) {
		return errSyntax
	}
	if err := d.zoneOffset(s[minus:]); err != nil {
		return err
	}
	return d.compactClock(s[:minus])
}

func (d *decoder) colonClock(s string) (err error) {
	d.clockNext = false
	d.state(clockField)
	if d.hour, d.pastHour, err = readClock(s); err == nil && (d.hour > 24 || d.clock() > Day) {
		return errFieldRange
	}
	return err
}

// compactClock reads hhmm or hhmmss, with an optional fraction.
func (d *decoder) compactClock(s string) error {
	d.clockNext = false
	n, rest := cutNumber(s)
	switch len(s) - len(rest) {
	case len("hhmm"):
		n *= 100
	case len("hhmmss"):
	default:
		return errSyntax
	}
	micros, err := readMicros(rest)
	if d.timeOnly && (n/100%100 > 59 || n%100 > 60) {
		return errFieldRange
	}
	d.hour, d.pastHour = n/10000, n/100%100*Minute+n%100*Second+micros
	d.state(clockField)
	return err
}

// compact reads a run of digits as yyyymmdd or yymmdd, or as a time once there is a date.
func (d *decoder) compact(s string) error {
	if d.has(dateFields) {
		return d.compactClock(s)
	}
	n, _ := cutNumber(s)
	d.civil = civil{int(min(n/10000, math.MaxInt32)), int(n / 100 % 100), int(n % 100)}
	d.shortYear = len(s) == len("yymmdd")
	d.state(dateFields)
	return nil
}

func (d *decoder) julian(s string) error {
	d.julianNext = false
	n, rest := cutNumber(s)
	if n > math.MaxInt32 {
		return errFieldRange
	}
	d.setDays(n - julianEpoch)
	fraction, err := readFraction(rest)
	if rest != "" {
		d.setClock(int64(fraction * float64(Day)))
	}
	return err
}

// date reads a whole date whose parts are joined by punctuation.
func (d *decoder) date(s string) error {
	parts := strings.FieldsFunc(s, func(r rune) bool { return !isAlnum(byte(r)) })
	// A month's name decides what the numbers around it mean, so it goes first.
	for _, part := range parts {
		if isLetter(part[0]) {
			if d.month, d.namedMonth = monthNamed(part), true; d.month == 0 {
				return errSyntax
			}
			d.state(monthField)
		}
	}
	for _, part := range parts {
		if isDigit(part[0]) {
			if err := d.number(part); err != nil {
				return err
			}
		}
	}
	if d.seen&^(dayOfYearField|zoneField) != dateFields {
		return errSyntax
	}
	return nil
}

// number reads one part of a date.
func (d *decoder) number(s string) error {
	value, rest := cutNumber(s)
	n, long := int(value), len(s) > 2
	switch known := d.seen & dateFields; {
	case value > math.MaxInt32:
		return errFieldRange
	case known == dateFields:
		return d.compactClock(s)
	case rest != "":
		return errSyntax
	case known == yearField && len(s) == 3 && n >= 1 && n <= 366:
		d.dayOfYear = n
		d.state(dayOfYearField | monthField | dayField)
	case known == monthField|dayField, long && (known == 0 || known == monthField && d.namedMonth):
		d.year, d.shortYear = n, !long
		d.state(yearField)
	case known&monthField == 0:
		d.month, d.monthFirst = n, known == 0
		d.state(monthField)
	default:
		d.day = n
		d.state(dayField)
	}
	return nil
}

func (d *decoder) finish() error {
	if err := d.finishDate(); err != nil {
		return err
	}
	if d.has(meridiemField) {
		if d.hour > 12 {
			return errFieldRange
		}
		if d.hour %= 12; d.pm {
			d.hour += 12
		}
	}
	switch {
	case d.clockNext:
		return errSyntax
	case !d.timeOnly:
		if !d.has(dateFields) && !d.has(specialField) {
			return errSyntax
		}
	case !d.has(clockField) || d.has(specialField):
		return errSyntax
	case d.clock() > Day:
		return errFieldRange
	case d.has(zoneField) && !d.hasOffset && !d.has(dateFields) && !isFixed(d.zone):
		return errSyntax // the zone's offset depends on a date
	}
	return nil
}

func (d *decoder) finishDate() error {
	switch {
	case !d.has(yearField) || d.exactYear:
	case d.shortYear && !d.bc:
		d.year = nearestYear(d.year)
	case d.year == 0:
		return errFieldRange
	case d.bc:
		d.year = 1 - d.year
	}
	if d.has(dayOfYearField) {
		d.civil = civilOf(civil{d.year, 1, d.dayOfYear}.days())
	}
	switch {
	case d.has(monthField) && (d.month < 1 || d.month > monthsPerYear),
		d.has(dayField) && (d.day < 1 || d.day > 31),
		d.has(dateFields) && !d.valid():
		return errFieldRange
	case d.rules == Strict && d.has(dateFields) && d.monthFirst && !d.namedMonth && d.day <= monthsPerYear && d.day != d.month:
		return errAmbiguous
	}
	return nil
}

// nearestYear widens a two-digit year to one from 1970 to 2069.
func nearestYear(year int) int {
	if year < 70 {
		return year + 2000
	}
	return year + 1900
}
