package grid

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// Spelling settles the values that have more than one reading. Its zero value settles none.
type Spelling struct {
	// Null is the text of a cell without quotes that is NULL in any column, or "".
	Null string

	dateOrder                   string
	dateFormat, timestampFormat *timeFormat
	decimalComma                bool
	thousands                   string // the separator, or ""
}

// ReadSpelling reads the options for dates and numbers.
func ReadSpelling(opts *options.Set) Spelling {
	s := Spelling{
		dateOrder:       opts.Choice("date_order", "", "dmy", "mdy", "ymd"),
		dateFormat:      options.Get(opts, "date_format", nil, compileTimeFormat),
		timestampFormat: options.Get(opts, "timestamp_format", nil, compileTimeFormat),
	}
	s.decimalComma = options.Get(opts, "decimal_separator", false, func(text string) (bool, error) {
		if text != "." && text != "," {
			return false, errors.New("expected '.' or ','")
		}
		return text == ",", nil
	})
	s.thousands = options.Get(opts, "thousands_separator", "", func(text string) (string, error) {
		switch {
		case len(text) != 1 || !strings.ContainsAny(text, ".,' _"):
			return "", errors.New("expected a comma, a point, a space, an apostrophe or an underscore")
		case text == s.decimalSeparator():
			return "", errors.New("it must differ from decimal_separator")
		}
		return text, nil
	})
	return s
}

func (s *Spelling) decimalSeparator() string {
	if s.decimalComma {
		return ","
	}
	return "."
}

var typographicSigns = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
})

// plainSigns replaces the minus sign, spaces and apostrophe of typesetters by those of ASCII.
func plainSigns(text string) string {
	for i := range len(text) {
		if text[i] > '~' {
			return typographicSigns().Replace(text)
		}
	}
	return text
}

// plainNumber respells a number of type t with a decimal point and without separators.
func (s *Spelling) plainNumber(t types.Type, text string) (string, error) {
	if text = plainSigns(text); !s.decimalComma && s.thousands == "" {
		return text, nil
	}
	whole, fraction, hasFraction := strings.Cut(text, s.decimalSeparator())
	if s.thousands != "" && strings.Contains(whole, s.thousands) {
		if !isGrouped(strings.TrimLeft(whole, "+-"), s.thousands) {
			return "", sqlerr.New(sqlerr.InvalidTextRepresentation,
				"invalid input syntax for type %s: %q does not fit thousands_separator = '%s'", t, text, s.thousands).
				WithHint("A separator is followed by three digits.")
		}
		whole = strings.ReplaceAll(whole, s.thousands, "")
	}
	switch {
	case strings.Contains(whole, "."):
		return "", sqlerr.New(sqlerr.InvalidTextRepresentation,
			"invalid input syntax for type %s: %q has a point, and decimal_separator is ','", t, text).
			WithHint("If points set off thousands, set thousands_separator = '.'.")
	case hasFraction:
		return whole + "." + fraction, nil
	}
	return whole, nil
}

// isGrouped reports whether the groups have the sizes of 1,234,567, or of 12,34,567 as in India.
func isGrouped(digits, separator string) bool {
	first, rest, _ := strings.Cut(digits, separator)
	if first == "" || len(first) > 3 || first[0] == '0' {
		return false
	}
	for {
		group, after, more := strings.Cut(rest, separator)
		if rest = after; !more || len(group) != 2 && len(group) != 3 {
			return !more && len(group) == 3
		}
	}
}

var separatedDigits = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?[\d.]*\d([,' ]\d[\d.]*)+([eE][-+]?\d+)?$|^[-+]?\d{1,3}(\.\d{3}){2,}$`)
})

// SeparatorHint returns advice if text is a number with a decimal comma or thousands separators, and else "".
func SeparatorHint(text string) string {
	if text = plainSigns(strings.TrimSpace(text)); !separatedDigits().MatchString(text) {
		return ""
	}
	comma, point := strings.LastIndexByte(text, ','), strings.LastIndexByte(text, '.')
	switch space := strings.IndexAny(text, " '"); {
	case space >= 0:
		hint := "Set thousands_separator = '" + strings.ReplaceAll(text[space:space+1], "'", "''") + "'"
		if comma >= 0 {
			hint += " and decimal_separator = ','"
		}
		return hint + "."
	case point >= 0 && (comma < 0 || comma > point):
		return "Set decimal_separator = ',' and thousands_separator = '.'."
	case point >= 0 || strings.Count(text, ",") > 1:
		return "Set thousands_separator = ','."
	case isGrouped(strings.TrimLeft(text, "+-"), ","):
		return "Set decimal_separator = ',' if the comma starts a fraction, or thousands_separator = ',' if not."
	}
	return "Set decimal_separator = ','."
}
