package exec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// settings are a session's at one moment. They never change, so a transaction undoes a SET by keeping the earlier ones.
type settings struct {
	// values has those that have been set, as SHOW gives them.
	values map[*settingDefinition]string

	zone              *time.Location
	stateTTL, timeout time.Duration
	// readOnly is "on" or "off" if the transaction has chosen, and otherwise defaultReadOnly decides.
	readOnly, defaultReadOnly string
	// quiet has the severities of the notices that the client has declined.
	quiet []string
}

func (c *settings) isReadOnly() bool { return cmp.Or(c.readOnly, c.defaultReadOnly) == on }

func (c *settings) shows(n Notice) bool { return !slices.Contains(c.quiet, n.Severity) }

// with returns c after a setting has been given a value.
func (c *settings) with(d *settingDefinition, value string) (_ *settings, err error) {
	if d.parse == nil {
		return nil, sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", d.name)
	}
	changed := *c
	changed.values = make(map[*settingDefinition]string, len(c.values)+1)
	maps.Copy(changed.values, c.values)
	changed.values[d], err = d.parse(&changed, d.name, value)
	return &changed, err
}

// Setting is a setting and its value, as SHOW gives them.
type Setting struct {
	Name, Value string
	// Reported says that PostgreSQL tells its client of each change.
	Reported bool
}

// Settings lists every setting.
func (s *Session) Settings() []Setting {
	list := make([]Setting, len(settingDefinitions))
	for i := range list {
		d := &settingDefinitions[i]
		list[i] = Setting{Name: d.name, Value: s.valueOf(d), Reported: d.reported}
	}
	return list
}

// Setting returns the value of the setting with the given name, in any letter case.
func (s *Session) Setting(name string) (value string, found bool) {
	if d := findSetting(name); d != nil {
		return s.valueOf(d), true
	}
	return "", false
}

// SettingsVersion returns a number that changes whenever a setting does.
func (s *Session) SettingsVersion() uint64 { return s.settingsVersion.Load() }

// Set gives a setting the value that RESET returns to. It is for a session that has run nothing yet.
func (s *Session) Set(name, value string) error {
	err := s.change(name, &value, false)
	s.initial = s.settings.Load()
	return err
}

func findSetting(name string) *settingDefinition {
	for i := range settingDefinitions {
		if strings.EqualFold(settingDefinitions[i].name, name) {
			return &settingDefinitions[i]
		}
	}
	return nil
}

func unknownSetting(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name)
}

func (s *Session) valueOf(d *settingDefinition) string { return s.valueIn(s.settings.Load(), d) }

func (s *Session) valueIn(c *settings, d *settingDefinition) string {
	if value, isSet := c.values[d]; isSet {
		return value
	}
	switch {
	case d.ofUser != nil:
		return d.ofUser(s.User())
	case d.ofTransaction:
		return s.valueIn(c, findSetting(defaultPrefix+d.name))
	}
	return d.initial
}

func (s *Session) adopt(c *settings) {
	if s.settings.Swap(c) != c {
		s.settingsVersion.Add(1)
	}
}

// change sets a setting, or resets it if value is nil. A local change ends with the transaction.
func (s *Session) change(name string, value *string, local bool) error {
	d := findSetting(name)
	if d == nil {
		return unknownSetting(name)
	}
	if value == nil {
		value = new(s.valueIn(s.initial, d))
	}
	changed, err := s.settings.Load().with(d, *value)
	if err != nil {
		return err
	}
	tx, local := s.tx.Load(), local || d.ofTransaction
	if tx != nil && !local {
		if tx.lasting, err = tx.lasting.with(d, *value); err != nil {
			return err
		}
	}
	if tx != nil || !local {
		s.adopt(changed)
	}
	return nil
}

// setModes sets the modes of the transaction or, with defaultPrefix, of those to come.
func (s *Session) setModes(modes ast.TransactionModes, prefix string) error {
	if modes.Isolation != "" {
		if err := s.change(prefix+isolationSetting, &modes.Isolation, false); err != nil {
			return err
		}
	}
	if modes.Access == "" {
		return nil
	}
	return s.change(prefix+readOnlySetting, new(either(modes.Access == ast.ReadOnly, on, off)), false)
}

func (s *statement) set(set *ast.Set) error {
	if set.Local && s.tx == nil {
		s.warn("SET LOCAL can only be used in transaction blocks")
	}
	var value *string
	at := set.Name.Pos
	if set.Value != nil && findSetting(set.Name.Name) != nil {
		value, at = &set.Value.Text, set.Value.Pos
	}
	if err := s.session.change(set.Name.Name, value, set.Local); err != nil {
		return sqlerr.From(err).At(at)
	}
	return nil
}

func (s *statement) setTransaction(set *ast.SetTransaction) error {
	if !set.Default && s.tx == nil {
		s.warn("SET TRANSACTION can only be used in transaction blocks")
	}
	return s.session.setModes(set.Modes, either(set.Default, defaultPrefix, ""))
}

func (s *statement) reset(reset *ast.Reset) error {
	if reset.Name.Name != "all" {
		return s.set(&ast.Set{Name: reset.Name})
	}
	for d := range s.session.settings.Load().values {
		if d.ofTransaction {
			continue
		}
		if err := s.session.change(d.name, nil, false); err != nil {
			return err
		}
	}
	return nil
}

func (s *statement) discard() error {
	if s.inBlock() {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	return cmp.Or(s.reset(&ast.Reset{Name: ast.Ident{Name: "all"}}), s.session.forgetPrepared(""))
}

func (s *Session) forgetPrepared(name string) error {
	wasNamed := s.named.forget(name)
	if found := s.deallocate != nil && s.deallocate(name); found || wasNamed || name == "" {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}
