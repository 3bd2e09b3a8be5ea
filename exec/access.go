package exec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// User is who a session acts for. One who is not privileged can query what exists, and nothing else:
// no definitions, no writes, no file paths, no function bodies, no data of rejected rows, and no calls
// of functions that have grants or secrets. This file holds all of those limits. What it does not allow by name, it refuses.
type User struct {
	Name       string
	Privileged bool
}

// The users of a server.
var (
	Admin  = User{Name: "admin", Privileged: true}
	Reader = User{Name: "reader"}
)

func (s *statement) isLimited() bool { return !s.session.user.Privileged }

func (s *statement) denied(format string, args ...any) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied "+format, args...).
		WithHint("The user %q can only query what exists.", s.session.User().Name)
}

// onlyReads reports whether a kind of statement can change nothing outside of its session.
func onlyReads(statement ast.Statement) bool {
	switch executed(statement).(type) {
	case *ast.QueryStatement, *ast.Explain, *ast.Show, *ast.ShowCreate, *ast.Describe,
		*ast.Transaction, *ast.SetTransaction, *ast.Set, *ast.Reset, *ast.Discard, *ast.Deallocate:
		return true
	case *ast.Prepare, *ast.Execute, *ast.Declare, *ast.Fetch, *ast.Close:
		return true // what these run is judged as a statement of its own
	}
	return false
}

// layoutOptions are the options of COPY that only say how rows are written. Others may name a file, a host or a secret.
var layoutOptions = []string{"format", "delimiter", "null", "header", "quote", "escape", "force_quote", "encoding", "compression"}

// authorize decides what can be decided from the statement's form.
func (s *statement) authorize() error {
	if !s.isLimited() {
		return nil
	}
	switch node := s.node.(type) {
	case *ast.Copy:
		if !node.WritesClient() {
			return s.denied("for a COPY other than TO STDOUT")
		}
		for _, option := range node.Options {
			if option.IsSecret || !slices.Contains(layoutOptions, option.Name) {
				return s.denied("for the COPY option %q", option.Name)
			}
		}
		return nil
	case *ast.Explain:
		switch {
		case node.Maintenance != nil:
			return s.denied("to explain a maintenance")
		case node.Sink != nil:
			return s.denied("to explain a sink")
		case node.Write != nil:
			return s.denied("for %s", verbOf(node.Write))
		}
	case *ast.ShowCreate:
		r := s.session.engine.catalog.Snapshot().Relation(node.Name.Name)
		if node.Kind.IsRoutine() || r != nil && !s.session.seesDefinition(r) {
			return s.denied("for the definition of %s", node.Name)
		}
	}
	if !onlyReads(s.node) {
		return s.denied("for %s", verbOf(s.node))
	}
	return nil
}

// seesDefinition reports whether the user may read the statement that created r.
func (s *Session) seesDefinition(r *catalog.Relation) bool {
	isView := r.Kind == catalog.KindView || r.Kind == catalog.KindMaterializedView
	// The query of a CREATE TABLE AS has no record of what it read.
	isDeclared := r.Kind == catalog.KindTable && !createdFromQuery(r)
	return s.user.Privileged || isDeclared || isView && len(r.Uses.Files) == 0
}

func createdFromQuery(r *catalog.Relation) bool {
	statements, err := parser.Parse(&sqlerr.Source{Text: r.Definition})
	return err != nil || statements[0].(*ast.CreateTable).Query != nil
}

// admitSource is bind.Environment.AdmitSource.
func (s *statement) admitSource(isPath bool) error {
	if isPath && s.isLimited() {
		return s.denied("to read a file by its path")
	}
	s.readsSource = true
	return nil
}

// refuseFunctions fails if the user is limited and a function that the statement holds, through whatever view, column or other function, is unfit.
func (s *statement) refuseFunctions(unfit func(*catalog.Function) bool, why string) error {
	if !s.isLimited() {
		return nil
	}
	for _, pin := range s.pins.Held() {
		f, err := s.session.engine.catalog.Revision(pin)
		if err != nil {
			return err
		}
		if unfit(f) {
			return s.denied("for %s, %s", f, why)
		}
	}
	return nil
}

// authorizeCalls is for a query that has been bound.
func (s *statement) authorizeCalls() error {
	return s.refuseFunctions(func(f *catalog.Function) bool {
		return len(f.Grants.Read)+len(f.Grants.HTTP)+len(f.Grants.Secrets) > 0
	}, "which has grants or secrets")
}

// authorizePlan is for a query whose plan is to be shown.
func (s *statement) authorizePlan() error {
	if s.isLimited() && s.readsSource {
		return s.denied("for a plan that shows where a source is")
	}
	return s.refuseFunctions(func(f *catalog.Function) bool { return f.Planned }, "whose body the plan shows")
}

// readableColumns has the columns of the schema sys that every user sees. A name, which for a
// query is the start of its text, is marked with a ? and shown only where it is that of a relation.
var readableColumns = map[string]string{
	"functions":           "name kind arguments returns language revision version author description digest execution argument_types execution_detail",
	"function_revisions":  "name arguments revision digest created_at created_by version restores argument_types",
	"function_dependents": "name argument_types kind dependent",
	"function_pins":       "name arguments revision query_id query_name?",
	"function_stats":      "name arguments revision rows errors seconds memory_bytes instances timeouts calls last_error_at redone_rows",
	"function_durations":  "name arguments revision le_seconds calls",
	"job_stats": "query_id query_name kind state rows_read rows_written source_lag source_lag_unit lag_seconds watermark watermark_lag_seconds " +
		"late_rows rejected_rows end_to_end_latency_seconds commits commit_seconds last_commit_seconds checkpoints checkpoint_failures checkpoint_seconds " +
		"checkpoint_bytes pending_checkpoint_seconds last_checkpoint_at last_checkpoint_seconds last_checkpoint_bytes restarts",
	"source_stats": "query_id query_name source? rows_read lag lag_unit lag_seconds watermark watermark_lag_seconds",
	"query_history": "sampled_at query_id query_name state rows_in_per_second rows_out_per_second source_lag source_lag_unit lag_seconds " +
		"watermark watermark_lag_seconds",
	"storage_stats": "disk_bytes free_bytes wal_bytes memtable_bytes files read_amplification flushes compactions compaction_debt_bytes " +
		"incoming_bytes written_bytes cache_bytes cache_hits cache_misses memory_limit_bytes",
	"relations":           "name kind",
	"queries":             "id name? kind state started_at",
	"operators":           "query_id query_name? operator_id name inputs tasks queue_fill watermark watermark_lag_seconds state_bytes stored_state_bytes functions load is_bottleneck " + operatorCounts,
	"operator_totals":     "name " + operatorCounts,
	"checkpoints":         "query_id query_name checkpoint reason taken_at seconds bytes",
	"rejected_rows":       "query_id query_name? reason rejected_at",
	"iceberg_maintenance": "table_name task trigger state started_at finished_at job_name",
	"rejected_counts":     "query_id query_name reason count",
	"nodes":               "is_current",
	"shards":              "query_id query_name shard state functions shuffled_rows shuffled_bytes",
}

const operatorCounts = "messages_received messages_sent bytes_received bytes_sent batches_received batches_sent deserialization_errors busy_seconds blocked_seconds function_seconds"

// visible returns a system table with NULL for each value that the user may not see.
func (s *statement) visible(name ast.ObjectName, t listed) listed {
	if !s.isLimited() {
		return t
	}
	snapshot, readable := s.session.engine.catalog.Snapshot(), strings.Fields(readableColumns[name.Name])
	shows := func(column string, value types.Datum) bool {
		if name.Schema != "sys" {
			return !slices.Contains([]string{"routine_definition", "view_definition", "prosrc", "definition"}, column)
		}
		return column == "node" || slices.Contains(readable, column) || slices.Contains(readable, column+"?") && snapshot.Relation(value.Bytes) != nil
	}
	return listed{columns: t.columns, load: func() ([][]types.Datum, error) {
		if name.Schema == "sys" && len(readable) == 0 {
			return nil, s.denied("for table %s", name)
		}
		rows, err := t.load()
		for _, row := range rows {
			for i, value := range row {
				if !shows(t.columns[i].Name, value) {
					row[i] = types.Null
				}
			}
		}
		return rows, err
	}}
}

// disclosed returns what the user may know of an error. One from a source or a job names files and quotes
// their rows, one that is placed in a definition quotes that, and a function's detail quotes its body.
func (s *statement) disclosed(err *sqlerr.Error) *sqlerr.Error {
	if !s.isLimited() {
		return err
	}
	isOwn := err.Pos.IsValid() && err.Pos.Source == s.node.Position().Source
	class := string(err.Code[:2])
	isOutside := class == "08" || class == "58" || class == "XX" || err.Code == sqlerr.DiskFull
	// The code does not tell whose error it is: a source also fails on limits, and names the file that exceeds one.
	if isOutside || !isOwn && (s.readsSource || s.readsJob) {
		return sqlerr.New(err.Code, "the query failed, for a reason that is withheld since it may show a path or rejected data").
			WithHint("The same query shows the reason to the user %q.", Admin.Name)
	}
	shown := *err
	if !isOwn {
		shown.Pos = sqlerr.Pos{}
	}
	if !isOwn || !s.pins.IsEmpty() {
		shown.Detail = ""
	}
	return &shown
}

// firstRejection returns what a notice says of the first row that was set aside.
func (s *statement) firstRejection(row source.Rejection) string {
	if s.isLimited() {
		return ""
	}
	return fmt.Sprintf(" The first: %s: %s", row.Origin, row.Message)
}

// warnOfSource passes on what a source says of its files.
func (s *statement) warnOfSource(message string) {
	if !s.isLimited() {
		s.warn(message)
	}
}
