package options

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Resolver returns the value that a secret has now.
type Resolver func(name string) (string, error)

// CheckSecretName returns what is wrong with a reference, if anything.
func CheckSecretName(name string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}) {
		return errors.New("the name of a secret is letters, digits and underscores")
	}
	return nil
}

// Secret is an option whose value is looked up each time that it is needed. The zero value is an absent option.
type Secret struct {
	option  *Option
	resolve Resolver
}

// Known returns a secret whose value is at hand.
func Known(value string) Secret { return Secret{option: &Option{Value: value}} }

// IsSet reports whether the option was given.
func (s Secret) IsSet() bool { return s.option != nil }

// Value returns the option's value now, or "" if it is absent.
func (s Secret) Value() (string, error) {
	switch {
	case s.option == nil:
		return "", nil
	case s.option.IsSecret:
		return s.resolve(s.option.Value)
	}
	return s.option.Value, nil
}

// WithSecrets lets the options of s refer to secrets, and returns s.
func (s *Set) WithSecrets(resolve Resolver) *Set {
	s.resolve = resolve
	return s
}

// FromFlags says which flags have given the plain options and the secrets, so that hints name those and not SQL. It returns s.
func (s *Set) FromFlags(plain, secret string) *Set {
	s.plainFlag, s.secretFlag = plain, secret
	return s
}

// Secret returns an option that must be written as SECRET name.
func (s *Set) Secret(name string) Secret {
	secret := s.StringOrSecret(name)
	if secret.IsSet() && !secret.option.IsSecret {
		s.fail(s.literalSecret(*secret.option))
		return Secret{}
	}
	return secret
}

// StringOrSecret returns an option that may be written either way, such as a user name.
func (s *Set) StringOrSecret(name string) Secret {
	s.known = append(s.known, name)
	i := slices.IndexFunc(s.list, func(o Option) bool { return o.Name == name })
	switch {
	case i < 0:
		return Secret{}
	case s.list[i].IsSecret && s.resolve == nil:
		s.fail(s.misplacedSecret(s.list[i]))
		return Secret{}
	}
	return Secret{option: &s.list[i], resolve: s.resolve}
}

// LiteralSecret is the refusal of a secret that is written out as the value of an option.
func LiteralSecret(option string, pos sqlerr.Pos) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "option %q takes a reference to a secret, not the secret itself", option).At(pos).
		WithHint("Write %s = SECRET name, %s", option, whereSecretsGo)
}

const whereSecretsGo = "and put the value in the variable MILLRACE_SECRET_name, or in the file name in --secrets-dir."

func (s *Set) literalSecret(o Option) error {
	err := LiteralSecret(o.Name, o.Pos)
	if s.secretFlag != "" {
		return err.WithHint("Give %s %s=name, %s", s.secretFlag, o.Name, whereSecretsGo)
	}
	return err
}

func (s *Set) misplacedSecret(o Option) error {
	err := sqlerr.New(sqlerr.InvalidParameterValue, "option %q cannot be a secret", o.Name).At(o.Pos)
	if s.plainFlag != "" {
		return err.WithHint("Give its value with %s.", s.plainFlag)
	}
	return err.WithHint("Write its value in quotes.")
}
