// Package langtest skips the tests of a language whose pack or toolchain is not installed.
package langtest

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// statuses looks for each language once, when a test first needs it.
var statuses = func() map[string]func() guest.Status {
	byName := map[string]func() guest.Status{}
	for name, language := range lang.All(sandbox.NewRuntime("")) {
		if dependent, ok := language.(guest.Dependent); ok {
			byName[name] = sync.OnceValue(func() guest.Status { return dependent.Status(context.Background()) })
		}
	}
	return byName
}()

// Require skips t unless functions can be created in the named language.
func Require(t testing.TB, language string) {
	t.Helper()
	if status := statuses[language]; status != nil && status().Found == "" {
		t.Skipf("%s is not installed: %s", language, status().Remedy)
	}
}

var languageClause = regexp.MustCompile(`(?i)\blanguage\s+(\w+)`)

// RequireUsed is Require for each language that the SQL names.
func RequireUsed(t testing.TB, sql string) {
	t.Helper()
	for _, match := range languageClause.FindAllStringSubmatch(sql, -1) {
		Require(t, strings.ToLower(match[1]))
	}
}
