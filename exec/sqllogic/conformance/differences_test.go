//go:build conformance

package conformance

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/sqllogic"
)

// differs is the verdict on a record that expects what only its own engine does.
const differs sqllogic.Verdict = "differs"

// differences lists such records under their reasons, each with a part of what Millrace gives instead.
var differences = []struct {
	script string
	lines  []int
	got    string
}{
	// As in PostgreSQL: avg of integers is NUMERIC, and division by zero is an error.
	{"random/expr/slt_good_0.test", []int{46601}, "58\n"},
	{"random/expr/slt_good_0.test", []int{77844}, "division by zero"},

	// RisingWave's hidden column _row_id.
	{"distinct_agg_with_row_id.slt", []int{19, 24, 39}, `"_row_id" does not exist`},
	{"distinct_agg_with_row_id.slt", []int{27, 45}, `"mv_distinct_agg_with_row_id" does not exist`},
	// RisingWave's catalog, and the internal state tables that it names.
	{"eowc_over_window_numbering_functions.slt", []int{29, 38, 194, 203}, "rw_catalog"},
	{"eowc_over_window_numbering_functions.slt", []int{66, 74, 82, 87, 117, 125, 149, 154, 233, 240, 267}, `at or near "$"`},
	{"eowc_over_window_numbering_no_partition.slt", []int{31, 40}, "rw_catalog"},
	{"eowc_over_window_numbering_no_partition.slt", []int{74, 80, 85, 121, 127}, `at or near "$"`},
	// RisingWave's own syntax, which is refused: (row).* as an argument, SESSION frames, and AS CHANGELOG.
	{"jsonb_agg.slt", []int{44}, "is not supported"},
	{"eowc_over_window.slt", []int{45}, "is not supported"},
	{"eowc_over_window.slt", []int{83, 118, 135}, `"mv4" does not exist`},
	{"now_semi_join.slt", []int{11}, "is not supported"},
	{"now_semi_join.slt", []int{25, 41, 58}, `"mv_changelog" does not exist`},
	// SQL leaves open how row_number breaks ties. RisingWave goes by the primary key.
	{"eowc_over_window_numbering_functions.slt", []int{326}, "10 1 1 1\n11 2 1 1\n12 3 1 1\n"},
	// The script lists no rows, but a FULL JOIN of two rows that do not match has two, in PostgreSQL too.
	{"full_outer_join_global_agg.slt.part", []int{106}, "1\nNULL\n"},
	// RisingWave refuses a view with a cross join. Millrace keeps it, so it blocks the later drops.
	{"natural_and_cross_join.slt", []int{37}, "no error"},
	{"natural_and_cross_join.slt", []int{55, 58}, "employee_department_cross_join"},

	// As in PostgreSQL: a function may call itself, and its result is cast as for an assignment.
	{"language_specific/sql.slt", []int{355, 366, 378, 407}, "no error"},
	// A function that another calls cannot be dropped without CASCADE.
	{"language_specific/sql.slt", []int{558, 561, 573, 591}, "cannot drop function"},
	// JSONB orders keys as PostgreSQL does, and JavaScript has no bigdecimal for NUMERIC to arrive as.
	{"language_specific/javascript.slt", []int{35}, `{"int": "number", "real": "number", "bytea": "object"`},
	// The option "batch" is RisingWave's own.
	{"language_specific/javascript.slt", []int{44}, `unrecognized option "batch"`},
	{"language_specific/javascript.slt", []int{51, 58}, "does not exist"},
	// JSONB orders keys as PostgreSQL does.
	{"language_specific/python.slt", []int{34}, `{"int": "int", "real": "float", "bytea": "bytes"`},
	// The scripts expect the text of RisingWave's own plans. EXPLAIN takes a query, and no CREATE.
	{"scalar/test_explain.slt.part", []int{5, 25}, "Scan t"},
	{"scalar/test_explain.slt.part", []int{14, 48}, "EXPLAIN CREATE is not supported"},
	// There is no schema but public, so a function can be neither created in another nor moved there.
	{"language_specific/sql.slt", []int{634, 648}, "SCHEMA is not supported"},
	{"language_specific/sql.slt", []int{637}, `cannot be created in schema "s"`},
	{"language_specific/sql.slt", []int{640, 645}, "does not exist"},
	{"management/alter_function.slt", []int{3, 18, 21, 24, 42}, "is not supported"},
	{"management/alter_function.slt", []int{27, 36, 39}, "does not exist"},
	// No DROP FUNCTION, with CASCADE either, stops a job that holds the function. So the views stay, and keep their table.
	{"management/drop_function_cascade.slt", []int{22, 51}, "because it is in use"},
	{"management/drop_function_cascade.slt", []int{26, 55, 58}, "no error"},
	{"management/drop_function_cascade.slt", []int{86}, "materialized view mv_with_udf"},
	// This copy of the suite leaves out the script that defines datetime for JavaScript and Python.
	{"scalar/test_basic.slt.part", []int{28}, "function datetime("},
	{"scalar/drop.slt.part", []int{19}, `function "datetime" does not exist`},
}

// verdictOf allows for what a script assumes of the engine that it was written for.
func verdictOf(o sqllogic.Outcome) sqllogic.Verdict {
	if o.Verdict == sqllogic.Passed {
		return o.Verdict
	}
	path, line := o.Place()
	_, got, _ := strings.Cut(o.String()+"\n", "---- got\n")
	for _, d := range differences {
		if strings.HasSuffix(filepath.ToSlash(path), "/"+d.script) && slices.Contains(d.lines, line) && strings.Contains(got, d.got) {
			return differs
		}
	}
	return o.Verdict
}

// listedVerdictOf is verdictOf for a suite in which a refusal must be listed too.
func listedVerdictOf(o sqllogic.Outcome) sqllogic.Verdict {
	if verdict := verdictOf(o); verdict != sqllogic.Refused {
		return verdict
	}
	return sqllogic.Failed
}

var ownSetup = regexp.MustCompile(`(?i)^\s*(set|show|recover|(create|drop) index)\b`)

// isOwnSetup reports whether a record failed on RisingWave's own settings, indexes or RECOVER, which change no answer.
func isOwnSetup(o sqllogic.Outcome) bool { return o.Err != nil && ownSetup.MatchString(o.SQL()) }
