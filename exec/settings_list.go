package exec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

// ServerVersion is the setting server_version, from which clients learn whose dialect to speak.
const ServerVersion = "15.0 (Millrace)"

const (
	on, off = "on", "off"

	stateTTLSetting  = "state_ttl"
	isolationSetting = "transaction_isolation"
	readOnlySetting  = "transaction_read_only"
	// defaultPrefix makes of either the name of the setting that a transaction starts from.
	defaultPrefix = "default_"
)

// settingParser checks a value, notes in c what it means, and returns it as SHOW is to give it.
type settingParser = func(c *settings, name, value string) (string, error)

type settingDefinition struct {
	name, initial string
	// parse is nil for a setting that cannot be changed.
	parse  settingParser
	ofUser func(User) string
	// ofTransaction says that a value never outlasts its transaction.
	reported, ofTransaction bool
}

// settingDefinitions has Millrace's own settings, and those of PostgreSQL that drivers set or ask for.
// A value that would change an answer in PostgreSQL, and would not here, is refused.
var settingDefinitions = []settingDefinition{
	{name: "application_name", reported: true, parse: parseApplicationName},
	{name: "bytea_output", initial: "hex", parse: oneOf("hex")},
	{name: "client_encoding", initial: "UTF8", reported: true, parse: parseEncoding},
	{name: "client_min_messages", initial: "notice", parse: parseMessageLevel},
	{name: "DateStyle", initial: "ISO, MDY", reported: true, parse: parseDateStyle},
	{name: defaultPrefix + isolationSetting, initial: "read committed", parse: parseIsolation},
	{name: defaultPrefix + readOnlySetting, initial: off, reported: true, parse: func(c *settings, name, value string) (_ string, err error) {
		c.defaultReadOnly, err = parseSwitch(c, name, value)
		return c.defaultReadOnly, err
	}},
	{name: "extra_float_digits", initial: "1", parse: oneOf("1", "2", "3")},
	{name: "idle_in_transaction_session_timeout", initial: "0", parse: oneOf("0")},
	{name: "in_hot_standby", initial: off, reported: true},
	{name: "integer_datetimes", initial: on, reported: true},
	{name: "IntervalStyle", initial: "postgres", reported: true, parse: oneOf("postgres")},
	{name: "is_superuser", reported: true, ofUser: func(u User) string { return either(u.Privileged, on, off) }},
	{name: "jit", initial: off, parse: parseSwitch},
	{name: "lc_collate", initial: "C"},
	{name: "lc_ctype", initial: "C"},
	{name: "lock_timeout", initial: "0", parse: oneOf("0")},
	{name: "max_identifier_length", initial: "63"},
	{name: "max_index_keys", initial: "32"},
	{name: "search_path", initial: `"$user", public`, parse: parseSearchPath},
	{name: "server_encoding", initial: "UTF8", reported: true},
	{name: "server_version", initial: ServerVersion, reported: true},
	{name: "server_version_num", initial: "150000"},
	{name: "session_authorization", reported: true, ofUser: func(u User) string { return u.Name }},
	{name: "standard_conforming_strings", initial: on, reported: true, parse: oneOf(on)},
	{name: stateTTLSetting, initial: "0s", parse: parseStateTTL},
	{name: "statement_timeout", initial: "0", parse: parseTimeout},
	{name: "synchronous_commit", initial: on, parse: oneOf(on, off, "local", "remote_write", "remote_apply")},
	{name: "TimeZone", initial: "UTC", reported: true, parse: parseZone},
	{name: isolationSetting, ofTransaction: true, parse: parseIsolation},
	{name: readOnlySetting, ofTransaction: true, parse: func(c *settings, name, value string) (_ string, err error) {
		c.readOnly, err = parseSwitch(c, name, value)
		return c.readOnly, err
	}},
}

func invalidSetting(name, value string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", name, value)
}

func oneOf(choices ...string) settingParser {
	return func(_ *settings, name, value string) (string, error) { return choose(name, value, choices...) }
}

func choose(name, value string, choices ...string) (string, error) {
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, value) }); i >= 0 {
		return choices[i], nil
	}
	return "", invalidSetting(name, value).WithHint("Available values: %s.", strings.Join(choices, ", "))
}

func parseSwitch(_ *settings, name, value string) (string, error) {
	isOn, err := textform.Parse(types.Boolean, value, time.UTC)
	if err != nil {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q requires a Boolean value", name)
	}
	return either(isOn == types.NewBool(true), on, off), nil
}

// parseApplicationName keeps what PostgreSQL 15 does: 63 bytes of printable ASCII.
func parseApplicationName(_ *settings, _, value string) (string, error) {
	name := []byte(value[:min(len(value), 63)])
	for i, c := range name {
		if c < ' ' || c > '~' {
			name[i] = '?'
		}
	}
	return string(name), nil
}

// parseEncoding takes the encodings that need no conversion.
func parseEncoding(_ *settings, name, value string) (string, error) {
	if slices.Contains([]string{"utf-8", "utf_8", "unicode"}, strings.ToLower(strings.Trim(value, "'"))) {
		return "UTF8", nil
	}
	return choose(name, value, "UTF8", "SQL_ASCII")
}

func parseMessageLevel(c *settings, name, value string) (string, error) {
	level, err := choose(name, value, "debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error")
	c.quiet = map[string][]string{"warning": {"NOTICE"}, "error": {"NOTICE", "WARNING"}}[level]
	return level, err
}

func listItems(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' || r == '"' })
}

func parseDateStyle(_ *settings, name, value string) (string, error) {
	if slices.ContainsFunc(listItems(value), func(item string) bool { return item != "iso" && item != "mdy" && item != "us" }) {
		return "", invalidSetting(name, value).WithHint("The only style is ISO, MDY.")
	}
	return "ISO, MDY", nil
}

func parseSearchPath(_ *settings, name, value string) (string, error) {
	if !slices.Contains(listItems(value), bind.DefaultSchema) {
		return "", invalidSetting(name, value).WithHint("Every relation and function is in the schema %s, which the path must have.", bind.DefaultSchema)
	}
	return value, nil
}

func parseIsolation(_ *settings, name, value string) (string, error) {
	if level := strings.ToUpper(value); level == "REPEATABLE READ" || level == "SERIALIZABLE" {
		return "", sqlerr.Unsupported(sqlerr.Pos{}, "the transaction mode ISOLATION LEVEL "+level).WithHint("Transactions are READ COMMITTED.")
	}
	return choose(name, value, "read committed", "read uncommitted")
}

func parseZone(c *settings, _, value string) (_ string, err error) {
	// A bare number is hours east of Greenwich, unlike an offset in a zone's name.
	if hours, err := strconv.ParseFloat(value, 64); err == nil && math.Abs(hours) < 24 {
		minutes := int(math.Round(math.Abs(hours) * 60))
		offset := strings.TrimSuffix(fmt.Sprintf("%02d:%02d", minutes/60, minutes%60), ":00")
		value = fmt.Sprintf(either(hours < 0, "<-%s>+%[1]s", "<+%s>-%[1]s"), offset)
	}
	if c.zone, err = datetime.LoadZone(value); err != nil {
		return "", err
	}
	// A zone made from an offset has no name that tells it, and clients read the setting back.
	if !strings.EqualFold(c.zone.String(), value) && strings.ContainsAny(value, "0123456789") {
		return strings.ToUpper(value), nil
	}
	return c.zone.String(), nil
}

func parseStateTTL(c *settings, name, value string) (string, error) {
	var list []ast.Option
	if value != "0" && value != "0s" {
		list = []ast.Option{{Name: name, Value: ast.Literal{Kind: ast.StringLiteral, Text: value}}}
	}
	options := bind.Options(list)
	c.stateTTL = options.Duration(name, 0)
	return c.stateTTL.String(), options.Err()
}

// timeoutUnits are PostgreSQL's, from the largest.
var timeoutUnits = []struct {
	name string
	span time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}}

func parseTimeout(c *settings, name, value string) (string, error) {
	digits := strings.TrimRight(value, "dhmins ")
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	unit, millis := cmp.Or(strings.TrimSpace(value[len(digits):]), "ms"), -1.0
	for _, u := range timeoutUnits {
		if u.name == unit {
			millis = math.Ceil(number * float64(u.span.Milliseconds()))
		}
	}
	if inRange := millis >= 0 && millis <= math.MaxInt32; err != nil || !inRange {
		return "", invalidSetting(name, value).WithHint(`Give up to 24 days, in "ms", "s", "min", "h" or "d".`)
	}
	c.timeout = time.Duration(millis) * time.Millisecond
	for _, u := range timeoutUnits {
		if c.timeout > 0 && c.timeout%u.span == 0 {
			return fmt.Sprintf("%d%s", int64(c.timeout/u.span), u.name), nil
		}
	}
	return "0", nil
}
