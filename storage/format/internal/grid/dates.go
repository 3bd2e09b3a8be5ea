package grid

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

// timeFormat is a value of date_format or timestamp_format.
type timeFormat struct {
	text     string
	template datetime.Template
}

// compileTimeFormat takes a format in the notation of strftime, of Java or of PostgreSQL's to_timestamp.
func compileTimeFormat(text string) (_ *timeFormat, err error) {
	f := &timeFormat{text: text}
	switch {
	case strings.Contains(text, "%"):
		f.template, err = datetime.CompileStrftimeTemplate(text)
	case strings.Contains(text, "yy") && strings.Contains(text, "MM"):
		f.template, err = datetime.CompileJavaTemplate(text)
	default:
		f.template = datetime.CompileTemplate(text)
	}
	if err == nil && !f.template.HasYear() {
		err = errors.New("expected a format with a year, such as 'DD/MM/YYYY HH24:MI:SS' or '%d/%m/%Y %H:%M:%S'")
	}
	return f, err
}

// formatOf returns the format that is stated for values of type t, if any, and the name of its option.
func (s *Spelling) formatOf(t types.Type) (*timeFormat, string) {
	switch {
	case t.Kind == types.KindDate:
		return s.dateFormat, "date_format"
	case t.IsTimestamp():
		return s.timestampFormat, "timestamp_format"
	}
	return nil, ""
}

// formatted reads text by a stated format.
func (c *Converter) formatted(t types.Type, text string, format *timeFormat) (types.Datum, error) {
	ts, err := format.template.ParseWhole(text, c.Zone, t.Kind == types.KindTimestampTZ)
	switch {
	case err != nil:
		return types.Null, err
	case t.Kind == types.KindDate:
		return types.NewInt(int64(datetime.DateOf(ts))), nil
	}
	return textform.Fit(t, types.NewInt(ts))
}

// moment reads a date, a time or a timestamp.
func (c *Converter) moment(t types.Type, text string, isJSONNumber bool) (types.Datum, error) {
	isEpoch := t.IsTimestamp() && isNumber(text)
	if format, option := c.Spelling.formatOf(t); format != nil && (!isEpoch || c.EpochUnit == "") {
		d, err := c.formatted(t, text, format)
		// ISO 8601 stays readable, for the other columns.
		if err != nil && (len(text) < len("2006-01-02") || text[len("2006")] != '-') {
			return d, sqlerr.New(sqlerr.InvalidDatetimeFormat, "%q does not fit %s = '%s'", text, option, format.text).
				WithDetail("%s", sqlerr.From(err).Message)
		} else if err == nil {
			return d, nil
		}
	}
	// Eight digits in text are the date YYYYMMDD, unless a unit says otherwise.
	if isEpoch && (c.EpochUnit != "" || isJSONNumber || len(text) != len("20060102")) {
		return c.epoch(t, text)
	}
	if t.Kind == types.KindDate && len(text) > len("20060102") && strings.Trim(text, "0123456789") == "" {
		return types.Null, sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid input syntax for type date: %q", text)
	}
	plain := plainSigns(text)
	if t.Kind != types.KindTime {
		plain = c.Spelling.yearFirst(plain)
	}
	if strings.Contains(plain, " GMT") {
		plain = respell(plain) // PostgreSQL would take GMT+0100 for an hour west
	}
	d, err := textform.ParseStrict(t, plain, c.Zone)
	if err == nil {
		return d, nil
	}
	if other := respell(plain); other != plain {
		if d, err := textform.ParseStrict(t, other, c.Zone); err == nil {
			return d, nil
		}
	}
	shown := *sqlerr.From(err)
	shown.Message = strings.Replace(shown.Message, plain, text, 1)
	_, option := c.Spelling.formatOf(t)
	switch _, _, numeric := cutNumericDate(text); {
	case numeric && c.Spelling.dateOrder != "":
		shown.Detail = "The option date_order is '" + c.Spelling.dateOrder + "'."
	case numeric && plain == text:
		shown.Hint = "Set date_order to 'dmy' if the day comes first, to 'mdy' if the month does, or to 'ymd'."
	case shown.Code == sqlerr.InvalidDatetimeFormat && option != "":
		shown.Hint = "For an unusual spelling, set " + option + ", as in " + option + " = '%d.%m.%Y'."
	}
	return types.Null, &shown
}

// cutNumericDate splits off a date of three numbers, such as 3/4/2024, that does not start with a year of four digits.
func cutNumericDate(text string) (parts [3]string, rest string, ok bool) {
	rest = text
	for i := range parts {
		if i > 0 {
			if rest == "" || !strings.ContainsAny(rest[:1], "/.-") {
				return parts, "", false
			}
			rest = strings.TrimPrefix(rest[1:], " ")
		}
		size := 0
		for size < len(rest) && rest[size]-'0' <= 9 {
			size++
		}
		if parts[i], rest = rest[:size], rest[size:]; size == 0 || size > 2 && (i < 2 || size != 4) {
			return parts, "", false
		}
	}
	return parts, rest, true
}

// yearFirst puts a date of three numbers in the order of ISO 8601, if date_order or the numbers themselves tell theirs.
func (s *Spelling) yearFirst(text string) string {
	parts, rest, ok := cutNumericDate(text)
	if !ok {
		return text
	}
	day, month, year := parts[0], parts[1], parts[2]
	switch {
	case s.dateOrder == "mdy":
		day, month = month, day
	case s.dateOrder == "ymd":
		day, year = year, day
	case s.dateOrder == "" && (len(year) < 4 || len(day) < 2 || day <= "12"):
		return text
	}
	if n, _ := strconv.Atoi(year); len(year) <= 2 {
		year = strconv.Itoa(1970 + (n+30)%100) // from 1970 to 2069, as in PostgreSQL
	}
	return year + "-" + "0"[:max(0, 2-len(month))] + month + "-" + "0"[:max(0, 2-len(day))] + day + rest
}

type respelling struct {
	pattern     *regexp.Regexp
	replacement string
}

// respellings turn what common programs write into what PostgreSQL reads.
var respellings = sync.OnceValue(func() []respelling {
	return []respelling{
		{regexp.MustCompile(`^\[(.*)\]$`), "$1"},                           // [10/Oct/2000:13:55:36 -0700], in a web server's log
		{regexp.MustCompile(`^(\d\d?/\pL{3}/\d{4}):`), "$1 "},              // the same
		{regexp.MustCompile(`(:\d\d),(\d+)\b`), "$1.$2"},                   // 13:55:36,123
		{regexp.MustCompile(`(?i)(\d)(st|nd|rd|th)( of)?\b`), "$1"},        // 4th of March
		{regexp.MustCompile(`(?i)\b([ap])\.m\.?`), "${1}m"},                // 1:55 p.m.
		{regexp.MustCompile(`(\pL{3}|\d)\. `), "$1 "},                      // Mar. 4
		{regexp.MustCompile(` GMT([-+]\d{4})`), " $1"},                     // JavaScript
		{regexp.MustCompile(`([-+]\d{4}) (\(.*\)|[A-Z]+|[-+]\d+)$`), "$1"}, // JavaScript, mail and Go name the zone too
		{regexp.MustCompile(`(Z|[-+]\d\d:\d\d)\[[^\]]*\]$`), "$1"},         // and so does Java
	}
})

func respell(text string) string {
	const longestMoment = 100
	if len(text) > longestMoment {
		return text
	}
	for _, r := range respellings() {
		text = r.pattern.ReplaceAllString(text, r.replacement)
	}
	return text
}
