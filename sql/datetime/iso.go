package datetime

// This file reads the ISO 8601 forms that machines write, eight bytes at a
// time. Whatever it declines goes to the general decoder, which also words the errors.

const isoDateLength, isoClockLength = len("2006-01-02"), len("15:04:05")

func load8(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// threePairs reads the first eight bytes of s as nn?nn?nn, where ? is separator.
func threePairs(s string, separator uint64) (a, b, c int, ok bool) {
	const zeros, separators = 0x3030003030003030, 0x0000010000010000
	// Adding the headroom sets the top bit of a digit above 9 or a separator above 0.
	const headroom, topBits = 0x76767f76767f7676, 0x8080808080808080
	w := load8(s) ^ (zeros | separators*separator)
	ok = (w|(w+headroom))&topBits == 0
	w = w*10 + w>>8
	return int(uint8(w)), int(uint8(w >> 24)), int(uint8(w >> 48)), ok
}

// isoDate reads the YYYY-MM-DD at the start of s.
func isoDate(s string) (days int64, ok bool) {
	if len(s) < isoDateLength || !isDigit(s[0]) || !isDigit(s[1]) {
		return 0, false
	}
	year, month, day, ok := threePairs(s[2:], '-')
	c := civil{int(s[0]-'0')*1000 + int(s[1]-'0')*100 + year, month, day}
	if !ok || c.year == 0 || !c.valid() {
		return 0, false
	}
	return c.days(), true
}

// isoClock reads the HH:MM:SS[.fraction] at the start of s.
func isoClock(s string) (micros int64, rest string, ok bool) {
	if len(s) < isoClockLength {
		return 0, "", false
	}
	hour, minute, second, ok := threePairs(s, ':')
	if !ok || hour > 23 || minute > 59 || second > 59 {
		return 0, "", false
	}
	micros, s = int64(hour*3600+minute*60+second)*Second, s[isoClockLength:]
	if len(s) == 0 || s[0] != '.' {
		return micros, s, true
	}
	var fraction int64
	end := 1
	for ; end < len(s) && isDigit(s[end]); end++ {
		fraction = fraction*10 + int64(s[end]-'0')
	}
	const microDigits, nanoDigits = 6, 9
	switch digits := end - 1; {
	case digits <= microDigits:
		return micros + fraction*precisionSteps[digits], s[end:], true
	case digits <= nanoDigits:
		// One correctly rounded division gives the same double as parsing the digits.
		return micros + roundMicros(float64(fraction)/float64(Second*precisionSteps[2*microDigits-digits])), s[end:], true
	}
	return 0, "", false
}

// isoOffset reads all of s as Z, ±HH, ±HHMM or ±HH:MM.
func isoOffset(s string) (offset int64, ok bool) {
	minutes := "00"
	switch {
	case s == "Z":
		return 0, true
	case len(s) == len("+0530") || len(s) == len("+05:30") && s[3] == ':':
		minutes = s[len(s)-2:]
	case len(s) != len("+05"):
		return 0, false
	}
	h := int64(s[1]-'0')*10 + int64(s[2]-'0')
	m := int64(minutes[0]-'0')*10 + int64(minutes[1]-'0')
	ok = isDigit(s[2]) && isDigit(minutes[1]) && h <= maxOffsetHours && m <= 59
	if s[0] == '-' {
		return -(h*Hour + m*Minute), ok
	}
	return h*Hour + m*Minute, ok && s[0] == '+'
}

// isoTimestamp reads all of s as a date, optionally with a time and then an offset.
func isoTimestamp(s string) (local, offset int64, hasOffset, ok bool) {
	days, ok := isoDate(s)
	if !ok {
		return 0, 0, false, false
	}
	return isoTimeOn(days, s)
}

// RecentDate reads a run of timestamps, of which most have the date of the one before.
type RecentDate struct {
	head, tail uint64 // its text
	days       int64
}

// Parse is Rules.ParseTimestamp for the forms of this file.
func (r *RecentDate) Parse(s string) (local int64, ok bool) {
	if len(s) < isoDateLength {
		return 0, false
	}
	if head, tail := load8(s), load8(s[isoDateLength-8:]); head != r.head || tail != r.tail || head == 0 {
		days, ok := isoDate(s)
		if !ok {
			return 0, false
		}
		*r = RecentDate{head, tail, days}
	}
	local, _, _, ok = isoTimeOn(r.days, s)
	return local, ok
}

// isoTimeOn is isoTimestamp once the date has been read.
func isoTimeOn(days int64, s string) (local, offset int64, hasOffset, ok bool) {
	if len(s) == isoDateLength {
		return days * Day, 0, false, true
	}
	if separator := s[isoDateLength]; separator != 'T' && separator != ' ' {
		return 0, 0, false, false
	}
	clock, rest, ok := isoClock(s[isoDateLength+1:])
	if rest != "" {
		offset, ok = isoOffset(rest)
	}
	return days*Day + clock, offset, rest != "", ok
}
