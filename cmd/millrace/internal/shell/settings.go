package shell

import (
	"log/slog"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const onErrorStop = "ON_ERROR_STOP"

// Settings are what flags and backslash commands change.
type Settings struct {
	Style output.Style
	Quiet bool
	// Log, unless it is nil, gets errors and notices in place of standard error.
	Log *slog.Logger
	// Screen is that of the shell's output, if the streams that the shell is given already pass through it.
	Screen *terminal.Screen
	// Checking has no error stop a script, and skips the backslash commands that do not bear on what statements it has.
	Checking    bool
	stopOnError bool
	variables   map[string]string
}

// DefaultSettings returns psql's defaults, except that a script stops at its first error.
func DefaultSettings() Settings {
	return Settings{Style: output.DefaultStyle(), stopOnError: true, variables: map[string]string{onErrorStop: "on"}}
}

// SetVariable sets what :name stands for.
func (s *Settings) SetVariable(name, value string) error {
	if name == "" || lexer.WordLength(name) != len(name) {
		return sqlerr.New(sqlerr.SyntaxError, "invalid variable name %q", name)
	}
	if name == onErrorStop {
		if value == "" {
			value = "on"
		}
		if err := output.SetSwitch(&s.stopOnError, value); err != nil {
			return err
		}
	}
	s.variables[name] = value
	return nil
}

func (s *Settings) unsetVariable(name string) error {
	if name == onErrorStop {
		return s.SetVariable(name, "off")
	}
	delete(s.variables, name)
	return nil
}

func (s *Settings) variable(name string) (string, bool) {
	value, ok := s.variables[name]
	return value, ok
}
