package sqlerr

import (
	"regexp"
	"strings"
	"sync"
)

// secretName matches the whole name of an option whose value is a secret.
const secretName = `[\w.]*(?:password|passwd|passphrase|pwd|[_.]pass|api[_.]?key|user[_.]info|secret|token|secret[_.](?:access[_.])?key|(?:tls|ssl|private|client)[_.]key|jaas\.config)`

// urlPassword matches the credentials in a URL, of which the password is the group.
const urlPassword = `://[^\s'/@:]*:([^\s']*)@`

// addressName matches the whole name of an option that holds addresses. Those need no scheme to have a password,
// which is the group of addressPassword.
const (
	addressName     = `[\w.]*(?:brokers?|servers?|hosts?|endpoint|registry|ur[il])`
	addressPassword = `[^']*?:((?:[^/']|/[^/'])[^']*)@`
)

var (
	secretOption  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^` + secretName + `$`) })
	secretURL     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*[\w+.-]+` + urlPassword) })
	secretAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^` + addressName + `=` + addressPassword) })
	secretText    = sync.OnceValue(func() *regexp.Regexp {
		// An option may lack the comma before it, and a literal its end. The reference SECRET name is matched so that it is passed over.
		const literal = `(?:e'((?:[^'\\]|\\.|'')*)|'((?:[^']|'')*)|"([^"]*)|\$\w*\$([^$]*))`
		const option = `(?:[(,]\s*|(?:['\d]|true|false|\b(?:source|sink)\s+\S+\s+set)\s+)['"]?`
		return regexp.MustCompile(`(?is)` + option + secretName + `['"]?(?:\s*=\s*(?:secret\s+\w+|(?:secret\s*)?` + literal + `|([^\s,)]+))|\s+` + literal + `)|` +
			option + addressName + `['"]?\s*=?\s*e?'` + addressPassword + `|\bcreate\s+(?:or\s+replace\s+)?secret\s+(?:if\s+not\s+exists\s+)?\S+\s+(?:with\s*\([^)]*\)\s*)?as\s+` + literal + `|` + urlPassword)
	})
)

// IsSecretOption reports whether an option's name says that its value is a secret.
func IsSecretOption(name string) bool { return secretOption().MatchString(name) }

// HasPassword reports whether the value of an option is a URL or a list of addresses with a password in it.
func HasPassword(option, value string) bool {
	return strings.Contains(value, "@") && (secretURL().MatchString(value) || secretAddress().MatchString(option+"="+value))
}

// Redact returns SQL text with * for each byte of a secret that is written out in an option or a URL. Line breaks stay.
func Redact(text string) string {
	redacted := []byte(text)
	for _, match := range secretText().FindAllStringSubmatchIndex(text, -1) {
		for group := 2; group < len(match); group += 2 {
			for i := match[group]; i < match[group+1]; i++ {
				if redacted[i] != '\n' {
					redacted[i] = '*'
				}
			}
		}
	}
	return string(redacted)
}
