package exec

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func TestPrepareCountsTheTextThatItKeeps(t *testing.T) {
	s := openSession(t, Config{})
	padding := "; --" + strings.Repeat("x", maxNamedBytes/3)
	run(t, s, "PREPARE a AS SELECT 1"+padding)
	run(t, s, "PREPARE b AS SELECT 2"+padding)
	_, err := try(t.Context(), s, "PREPARE c AS SELECT 3"+padding)
	expectError(t, err, sqlerr.ProgramLimitExceeded)
	run(t, s, "DEALLOCATE a")
	run(t, s, "PREPARE c AS SELECT 3"+padding)
	equalRows(t, run(t, s, "EXECUTE c"), "3")
}
