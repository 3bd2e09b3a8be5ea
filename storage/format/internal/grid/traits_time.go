package grid

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/types"
)

// otherZone is no zone's offset, so it changes every instant that names none.
var otherZone = time.FixedZone("", 1)

// zoneTraits returns WithZone if read gives the same instant in any zone.
func (c *Converter) zoneTraits(read func() (types.Datum, error)) (traits Traits, ok bool) {
	defer func(zone *time.Location) { c.Zone = zone }(c.Zone)
	c.Zone = time.UTC
	first, err := read()
	if err != nil {
		return 0, false
	}
	c.Zone = otherZone
	if second, err := read(); err == nil && second.Int() == first.Int() {
		return WithZone, true
	}
	return 0, true
}

// formattedTraits returns none unless text fits date_format or timestamp_format.
func (c *Converter) formattedTraits(text string) Traits {
	for _, stated := range [...]struct {
		format *timeFormat
		traits Traits
	}{{c.Spelling.dateFormat, Day}, {c.Spelling.timestampFormat, Day | WithClock}} {
		if stated.format == nil {
			continue
		}
		if zone, ok := c.zoneTraits(func() (types.Datum, error) { return c.formatted(types.TimestampTZ, text, stated.format) }); ok {
			if countDigits(text) == len(text) {
				zone |= AllDigits
			}
			return stated.traits | zone
		}
	}
	return 0
}

// isoTraits returns none unless text is laid out as ISO 8601 usually is. It does not check the numbers.
func isoTraits(text string) Traits {
	const date, minute = len("2006-01-02"), len("2006-01-02 15:04")
	switch {
	case len(text) < date || text[4] != '-' || text[7] != '-':
		return 0
	case len(text) == date:
		return Day
	case len(text) < minute || text[minute-3] != ':':
		return 0
	}
	end := minute
	for end < len(text) && (text[end]-'0' <= ':'-'0' || text[end] == '.') {
		end++
	}
	switch rest := text[end:]; {
	case rest == "":
		return Day | WithClock
	case rest == "Z", rest[0] == '+', rest[0] == '-':
		return Day | WithClock | WithZone
	}
	return 0
}

// endsInClock reports whether text ends in a time of day, and so in no zone.
func endsInClock(text string) bool {
	text = strings.TrimSuffix(strings.TrimSuffix(text, " AM"), " PM")
	start, colons := len(text), 0
	for ; start > 0 && (text[start-1]-'0' <= ':'-'0' || text[start-1] == '.'); start-- {
		if text[start-1] == ':' {
			colons++
		}
	}
	return colons > 0 && start > 0 && text[start-1] == ' '
}

// The shapes of dates are narrower than what a declared column reads, which takes 2024-001 and 1.2.3.
var (
	timeShape = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$`)
	})
	yearFirstShape = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\d{4}(-\d\d?-\d\d?|/\d\d?/\d\d?|\.\d\d\.\d\d)($|[ T]\d\d?:\d\d)`)
	})
	namedMonthShape = sync.OnceValue(func() *regexp.Regexp {
		const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`
		return regexp.MustCompile(`(?i)^\[?([a-z]{3,9},? )?(\d\d?(st|nd|rd|th|\.)?[-/ ]` + month + `|` + month + `\.? +\d\d?(st|nd|rd|th)?\b).*\b\d{4}\b`)
	})
)

func (c *Converter) momentTraits(text string) Traits {
	const longest = 80
	if len(text) < len("1:00") || len(text) > longest {
		return Words
	}
	if traits := isoTraits(text); traits != 0 {
		if _, err := datetime.Strict.ParseTimestamp(text, time.UTC); err == nil {
			return traits
		}
	}
	traits := Day
	if strings.IndexByte(text, ':') >= 0 {
		traits |= WithClock
	}
	parts, rest, isNumeric := cutNumericDate(text)
	switch {
	case isNumeric && c.Spelling.dateOrder == "":
		// Without a year in full, or a slash, it is as likely a version or a code.
		if len(parts[2]) < 4 && text[len(parts[0])] != '/' || rest != "" && !traits.Has(WithClock) {
			return Words
		}
		return c.unorderedTraits(text, parts, traits)
	case isNumeric, yearFirstShape().MatchString(text):
		if zone, ok := c.readTraits(text); ok {
			return traits | zone
		} else if rest == "" || traits.Has(WithClock) {
			return traits | NoSuchDay
		}
	case timeShape().MatchString(text):
		if _, err := c.moment(types.Time, text, false); err == nil {
			return TimeOfDay
		}
	case namedMonthShape().MatchString(text):
		if zone, ok := c.readTraits(text); ok {
			return traits | zone
		}
	}
	return Words
}

func (c *Converter) readTraits(text string) (zone Traits, ok bool) {
	if strings.IndexByte(text, ':') < 0 {
		_, err := c.moment(types.Date, text, false)
		return 0, err == nil
	}
	if endsInClock(text) {
		_, err := c.moment(types.Timestamp, text, false)
		return 0, err == nil
	}
	return c.zoneTraits(func() (types.Datum, error) { return c.moment(types.TimestampTZ, text, false) })
}

// unorderedTraits reads a date such as 03/04/2024 in the order that its numbers allow.
func (c *Converter) unorderedTraits(text string, parts [3]string, traits Traits) Traits {
	isMonth := func(number string) bool { return len(number) == 1 || number <= "12" }
	order, told := "dmy", DayFirst
	if !isMonth(parts[1]) {
		order, told = "mdy", MonthFirst
	}
	// A year of two digits could come first.
	if isMonth(parts[0]) && isMonth(parts[1]) || len(parts[2]) < len("2006") {
		told = EitherFirst
	}
	c.Spelling.dateOrder = order
	zone, ok := c.readTraits(text)
	if c.Spelling.dateOrder = ""; !ok {
		return traits | NoSuchDay
	}
	return traits | zone | told
}
