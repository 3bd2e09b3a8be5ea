package sqllogic

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// attempt runs a record's SQL once and judges what came of it.
func (r *runner) attempt(ctx context.Context, rec *record) Outcome {
	sql := strings.Join(rec.body, "\n")
	if !rec.verbatim {
		sql = r.substitute(sql)
	}
	result, err := r.execute(ctx, rec.connection, sql)
	_, expectsError := rec.errorPattern()
	o := Outcome{Verdict: Wrong, record: rec}
	switch {
	case err != nil:
		r.judgeError(&o, sqlerr.From(err))
	case expectsError:
		o.actual = append([]string{"no error"}, result.rowLines(noSort)...)
	case rec.kind == "query":
		r.judgeResult(&o, result)
	case rec.kind == "let":
		r.bind(&o, result)
	default:
		o.actual = []string{fmt.Sprint("count ", max(len(result.rows), result.affected))}
		if rec.argument == "ok" || rec.argument == o.actual[0] {
			o.Verdict = Passed
		}
	}
	tainted := r.missing.mentionedIn(sql)
	if tainted && (err != nil || o.Verdict != Passed) {
		o.Verdict = Refused
	}
	if !expectsError && (tainted || o.Verdict == Refused) {
		r.missing.add(sql)
	}
	if rec.kind == "let" && o.Verdict != Passed {
		for _, name := range words(rec.argument) {
			r.missing[name] = true
		}
	}
	return o
}

func (r *runner) judgeError(o *Outcome, err *sqlerr.Error) {
	rec := o.record
	pattern, expected := rec.errorPattern()
	o.Err, o.actual = err, strings.Split(r.hideDir(err.Error()), "\n")
	o.updatable = expected && rec.hasResult()
	worded := expected && !r.AnyError && (pattern != "" || rec.hasResult())
	switch {
	case worded && matches(pattern, r.hideDir(withoutPlace(err))) && (!rec.hasResult() || sameLines(rec.expected, o.actual, false)):
		o.Verdict = Passed
	case err.Code == sqlerr.FeatureNotSupported:
		o.Verdict = Refused
	case expected && !worded && err.Code != sqlerr.InternalError:
		o.Verdict = Passed
	default:
		o.Verdict = Failed
	}
}

func (r *runner) judgeResult(o *Outcome, result table) {
	header := parseQueryHeader(o.record.argument, r.sort)
	expected := o.record.expected
	if r.ValueALine {
		o.actual = result.valueLines(header)
	} else if o.actual = result.rowLines(header.sort); !isHash(expected) {
		expected = sortLines(expected, header.sort)
	}
	hash := hashOf(o.actual)
	same := sameLines(expected, o.actual, r.ByValue) || slices.Equal(expected, []string{hash})
	if isHash(expected) || (r.hashThreshold > 0 && len(o.actual) > r.hashThreshold) {
		o.actual = []string{hash}
	}
	if first, seen := r.labels[header.label]; seen && first != hash {
		o.actual = append(o.actual, "which differs from the first result labelled "+header.label)
		return
	}
	o.updatable = true
	if !same {
		return
	}
	o.Verdict = Passed
	if header.label != "" {
		r.labels[header.label] = hash
	}
}

func (r *runner) bind(o *Outcome, result table) {
	names := strings.Split(o.record.argument, ",")
	o.actual = result.rowLines(noSort)
	if len(result.rows) != 1 || len(result.columns) != len(names) {
		return
	}
	for i, name := range names {
		r.variables[strings.TrimSpace(name)] = result.rows[0][i]
	}
	o.Verdict = Passed
}
