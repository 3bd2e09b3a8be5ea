package millrace

import (
	"database/sql/driver"
	"slices"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/goform"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// CheckNamedValue keeps each argument as it is, since database/sql's conversion would lose the meaning of many.
func (*conn) CheckNamedValue(*driver.NamedValue) error { return nil }

// inOrder returns the argument for each of names.
func inOrder(names []string, args []driver.NamedValue) ([]driver.NamedValue, error) {
	ordered := make([]driver.NamedValue, len(names))
	for _, arg := range args {
		switch i := slices.Index(names, arg.Name); {
		case arg.Name == "":
			return nil, sqlerr.New(sqlerr.SyntaxError, "argument %d has no name, and the parameters have", arg.Ordinal).WithHint("Pass each value with sql.Named.")
		case i < 0:
			return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter named %q", arg.Name)
		case ordered[i].Name != "":
			return nil, sqlerr.New(sqlerr.SyntaxError, "parameter %q is given more than once", arg.Name)
		default:
			ordered[i] = arg
		}
	}
	for i, name := range names {
		if ordered[i].Name == "" {
			return nil, sqlerr.New(sqlerr.UndefinedParameter, "no value is given for parameter %q", name).WithHint("Pass it with sql.Named.")
		}
	}
	return ordered, nil
}

func toParams(args []driver.NamedValue) ([]exec.Param, error) {
	params := make([]exec.Param, len(args))
	for i, arg := range args {
		value, err := goform.Param(arg.Value)
		if err != nil && arg.Name != "" {
			return nil, sqlerr.From(err).Within("parameter %q", arg.Name)
		} else if err != nil {
			return nil, sqlerr.From(err).Within("parameter $%d", i+1)
		}
		params[i] = exec.Param{Type: value.Type, Value: value.Datum}
	}
	return params, nil
}

func numbered(args []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, value := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	return named
}
