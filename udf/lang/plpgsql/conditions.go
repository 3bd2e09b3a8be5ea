package plpgsql

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The SQLSTATEs that only this language reports.
const (
	successfulCompletion sqlerr.Code = "00000"
	noActiveHandler      sqlerr.Code = "0Z002"
	caseNotFound         sqlerr.Code = "20000"
	errorInAssignment    sqlerr.Code = "22005"
	noReturnStatement    sqlerr.Code = "2F005"
	raiseException       sqlerr.Code = "P0001"
	noDataFound          sqlerr.Code = "P0002"
	tooManyRows          sqlerr.Code = "P0003"
	assertFailure        sqlerr.Code = "P0004"
)

// anyOther stands for OTHERS among codes.
const anyOther = "others"

// conditionTable has a name and a SQLSTATE on each line. A few names have two.
//
//go:embed conditions.txt
var conditionTable string

var conditions = sync.OnceValue(func() map[string][]string {
	byName := map[string][]string{}
	for line := range strings.Lines(conditionTable) {
		name, code, _ := strings.Cut(strings.TrimSpace(line), " ")
		byName[name] = append(byName[name], code)
	}
	return byName
})

func isCode(text string) bool {
	return len(text) == len(raiseException) && strings.Trim(text, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// codesOf returns the SQLSTATEs that a name or a SQLSTATE stands for, or nil.
func codesOf(condition string) []string {
	if isCode(condition) {
		return []string{strings.Clone(condition)}
	}
	return conditions()[condition]
}

func unknownCondition(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized exception condition %q", name)
}

// covers reports whether a handler for the given code, class or anyOther takes an error.
func covers(handled string, code sqlerr.Code) bool {
	if handled == anyOther {
		return code != assertFailure
	}
	return strings.HasPrefix(string(code), strings.TrimSuffix(handled, "000"))
}
