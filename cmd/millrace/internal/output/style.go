package output

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

// Style holds the settings of \pset.
type Style struct {
	Format   Format
	Expanded bool // a line for each value, instead of a line for each row
	// ExpandsIfWide has an aligned table expanded if it is wider than Width, unless that is 0.
	ExpandsIfWide bool
	Width         int
	TuplesOnly    bool // no header and no footer
	Footer        bool
	Pager         bool // long results at the prompt go to a pager
	InPlace       bool // a live result on a terminal is one table that changes
	Null          string
	Separator     string // of the unaligned format
	CSVSeparator  string
}

// SettingNames lists what Set accepts.
var SettingNames = []string{"csv_fieldsep", "expanded", "fieldsep", "footer", "format", "in_place", "null", "pager", "tuples_only"}

// DefaultStyle returns psql's defaults.
func DefaultStyle() Style {
	return Style{Format: Aligned, Footer: true, Pager: true, InPlace: true, Separator: "|", CSVSeparator: ","}
}

// Set changes the named setting. Without a value, it turns a switch over and leaves any other setting alone.
func (s *Style) Set(name string, value ...string) error {
	if name == "expanded" {
		if s.ExpandsIfWide = len(value) > 0 && value[0] == "auto"; s.ExpandsIfWide {
			value = []string{"off"}
		}
	}
	text, toggle := s.setting(name)
	switch {
	case text == nil && toggle == nil:
		return sqlerr.New(sqlerr.UndefinedObject, "unknown output setting %q", name).
			WithHint("The settings are %s.", strings.Join(SettingNames, ", "))
	case toggle != nil:
		return SetSwitch(toggle, value...)
	case len(value) == 0:
		return nil
	}
	if err := checkSetting(name, value[0]); err != nil {
		return err
	}
	*text = value[0]
	return nil
}

// Describe returns a sentence that gives the value of a setting that Set accepts.
func (s *Style) Describe(name string) string {
	text, toggle := s.setting(name)
	switch {
	case name == "expanded" && s.ExpandsIfWide:
		return settingTitles[name] + " is used automatically."
	case toggle != nil:
		return DescribeSwitch(settingTitles[name], *toggle)
	case name == "format":
		return fmt.Sprintf("%s is %s.", settingTitles[name], *text)
	}
	return fmt.Sprintf("%s is %q.", settingTitles[name], *text)
}

var settingTitles = map[string]string{
	"csv_fieldsep": "Field separator for CSV",
	"expanded":     "Expanded display",
	"fieldsep":     "Field separator",
	"footer":       "Default footer",
	"format":       "Output format",
	"in_place":     "Updating in place",
	"pager":        "Pager usage",
	"null":         "Null display",
	"tuples_only":  "Tuples only",
}

func (s *Style) setting(name string) (text *string, toggle *bool) {
	switch name {
	case "csv_fieldsep":
		text = &s.CSVSeparator
	case "expanded":
		toggle = &s.Expanded
	case "fieldsep":
		text = &s.Separator
	case "footer":
		toggle = &s.Footer
	case "format":
		text = (*string)(&s.Format)
	case "in_place":
		toggle = &s.InPlace
	case "pager":
		toggle = &s.Pager
	case "null":
		text = &s.Null
	case "tuples_only":
		toggle = &s.TuplesOnly
	}
	return text, toggle
}

func checkSetting(name, value string) error {
	switch f := Format(value); {
	case name == "format" && f != Aligned && f != Unaligned && f != CSV && f != JSON && f != Discard:
		return sqlerr.New(sqlerr.InvalidParameterValue, "unknown output format %q", value).
			WithHint("The formats are aligned, unaligned, csv, json and discard.")
	case name == "csv_fieldsep" && (len(value) != 1 || strings.ContainsAny(value, "\"\r\n")):
		return sqlerr.New(sqlerr.InvalidParameterValue, "csv_fieldsep must be one byte, and not a quote or a line end")
	}
	return nil
}

// SetSwitch sets *on to a value such as "on" or "0", or without one turns it over.
func SetSwitch(on *bool, value ...string) error {
	if len(value) == 0 {
		*on = !*on
		return nil
	}
	d, err := textform.Parse(types.Boolean, value[0], nil)
	if err != nil {
		return err
	}
	*on = d.Bool()
	return nil
}

// DescribeSwitch returns a sentence that says whether a switch is on.
func DescribeSwitch(title string, on bool) string {
	if on {
		return title + " is on."
	}
	return title + " is off."
}
