package exec

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/table"
	"github.com/millrace-sql/millrace/udf"
	"github.com/millrace-sql/millrace/udf/guest"
)

// Session is one user's connection to an engine. Several of its results may be open at once.
type Session struct {
	engine *Engine
	notify func(Notice)
	// listens says that someone reads the notices. Otherwise those of functions go to the log.
	listens  bool
	zone     atomic.Pointer[time.Location]
	stateTTL atomic.Int64 // a time.Duration
	// tx is the open transaction, or nil.
	tx atomic.Pointer[transaction]
	// namedSinks has the name of each sink that FinishSinks waits for.
	namedSinks sync.Map
}

// Notice is a message to the user that is no error.
type Notice struct {
	Severity string // "INFO", "NOTICE" or "WARNING"
	Message  string
}

// Param is the value of $1, $2... One of type Unknown is text whose type its place decides.
type Param struct {
	Type  types.Type
	Value types.Datum
}

// NewSession returns a session. notify, which may be nil, is called by the
// goroutine that calls Execute, or a Result's Next or Close.
func (e *Engine) NewSession(notify func(Notice)) *Session {
	s := &Session{engine: e, notify: notify, listens: notify != nil}
	if notify == nil {
		s.notify = func(Notice) {}
	}
	s.zone.Store(time.UTC)
	return s
}

// Zone returns the session's time zone.
func (s *Session) Zone() *time.Location { return s.zone.Load() }

// Parse parses statements for the session. As any error does, one here aborts an open transaction.
func (s *Session) Parse(source *sqlerr.Source) ([]ast.Statement, error) {
	statements, err := parser.Parse(source)
	if err != nil {
		s.tx.Load().abort()
	}
	return statements, err
}

// Close rolls back an open transaction, stops the session's running statements, and waits until they hold nothing.
func (s *Session) Close() {
	s.tx.Store(nil)
	for _, running := range s.engine.runningStatements() {
		if running.session == s {
			running.stop(context.Canceled)
		}
	}
}

// statement is a statement from its start until it has released what it holds.
type statement struct {
	session *Session
	node    ast.Statement
	params  []Param
	name    string
	started time.Time
	// tx is the transaction that the statement is part of, or nil.
	tx *transaction
	// readers collects the readers of stored rows that the statement opens.
	readers []*table.Reader
	// job is set for the statement that runs a materialized view or a sink.
	job *jobHandle
	// raised has the notices of functions. It is nil for a job.
	raised *raisedNotices

	id     int64
	ctx    context.Context
	cancel context.CancelCauseFunc
	pins   *udf.Pins
	done   chan struct{}
}

// maxNameLength is how many characters of its text name a statement.
const maxNameLength = 100

// Execute starts a statement. ctx governs the whole life of the result, which the caller closes.
func (s *Session) Execute(ctx context.Context, node ast.Statement, params []Param) (result *Result, err error) {
	text := node.Info().Text
	name := strings.Join(strings.Fields(fmt.Sprintf("%.*s", maxNameLength, text)), " ")
	if len([]rune(text[:min(len(text), 4*maxNameLength+1)])) > maxNameLength {
		name += "..."
	}
	st := &statement{session: s, node: node, params: params, name: name, started: time.Now(), tx: s.tx.Load(), raised: newRaisedNotices()}
	if s.listens {
		ctx = guest.WithListener(ctx, st.raised.add)
	}
	if err := s.engine.begin(ctx, st); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = st.failure(err)
			st.tx.abort()
		}
		// A result that streams has taken over the statement.
		if err != nil || result.stream == nil {
			st.cancel(nil)
			s.engine.end(st)
			st.raised.deliver(s.notify)
		}
	}()
	defer sqlerr.Recover(&err)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return st.run()
}

func (s *statement) run() (*Result, error) {
	if control, ok := s.node.(*ast.Transaction); ok {
		return s.control(control.Action)
	}
	if err := s.tx.admit(s.node); err != nil {
		return nil, err
	}
	switch node := s.node.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete:
		return s.write()
	case *ast.CreateTable:
		return s.createTable(node)
	case *ast.CreateMaterializedView:
		return command("CREATE MATERIALIZED VIEW", s.createMaterializedView(node))
	case *ast.CreateSink:
		return command("CREATE SINK", s.createSink(node))
	case *ast.QueryStatement:
		return s.query(node)
	case *ast.Explain:
		return s.explain(node)
	case *ast.CreateSource:
		return command("CREATE SOURCE", s.createSource(node))
	case *ast.CreateView:
		return command("CREATE VIEW", s.createView(node))
	case *ast.CreateFunction:
		if node.Aggregate {
			return command("CREATE AGGREGATE", s.createFunction(node))
		}
		return command("CREATE FUNCTION", s.createFunction(node))
	case *ast.AlterJob:
		return command("ALTER "+string(node.Kind), s.alterJob(node))
	case *ast.AlterOptions:
		if node.Kind == ast.SinkObject {
			return command("ALTER SINK", s.alterSink(node))
		}
		return command("ALTER "+string(node.Kind), s.alterSource(node))
	case *ast.AddColumns:
		return command("ALTER "+string(node.Kind), s.addColumns(node))
	case *ast.RollbackFunction:
		return command("ALTER "+string(node.Kind), s.rollbackFunction(node))
	case *ast.VacuumFunctions:
		return command("VACUUM", s.vacuumFunctions(node))
	case *ast.Drop:
		return command("DROP "+string(node.Kind), s.drop(node))
	case *ast.Show:
		return s.show(node)
	case *ast.ShowCreate:
		return s.showCreate(node)
	case *ast.Describe:
		return s.describe(node)
	case *ast.Set:
		return command("SET", s.set(node))
	case *ast.Do:
		return command("DO", s.do(node))
	case *ast.Backup:
		return command("BACKUP", s.backup(node))
	case *ast.Terminate:
		return command("TERMINATE", s.terminate(node))
	case *ast.Flush:
		return command("FLUSH", s.session.engine.jobs.Flush(s.ctx, s.session.engine.jobs.Jobs()))
	}
	return nil, sqlerr.Unsupported(s.node.Position(), "this statement")
}

func command(tag string, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	return &Result{Tag: tag}, nil
}

// failure returns err as the user sees it: placed, and if the statement was cancelled, as the reason for that.
func (s *statement) failure(err error) error {
	if s.ctx.Err() != nil {
		return sqlerr.From(context.Cause(s.ctx))
	}
	return sqlerr.From(err).At(s.node.Position())
}

// stop cancels the statement, and waits until it holds nothing.
func (s *statement) stop(cause error) {
	s.cancel(cause)
	<-s.done
}

func (s *statement) notice(format string, args ...any) {
	s.session.notify(Notice{Severity: "NOTICE", Message: fmt.Sprintf(format, args...)})
}

// builtins returns what built-in functions see of the statement.
func (s *statement) builtins(ctx context.Context) *builtin.Env {
	now := s.started
	if s.tx != nil {
		now = s.tx.started
	}
	return &builtin.Env{Context: ctx, Now: datetime.FromTime(now), Zone: s.session.Zone()}
}

func (s *statement) newBinder() *bind.Binder {
	engine := s.session.engine
	env := bind.Environment{
		Catalog: engine.catalog.Snapshot(), ResolveFunction: s.pins.Resolve, NoteDefaults: s.pins.NoteDefaults,
		SystemTable: s.systemTable, Builtins: s.builtins(s.ctx),
		StoredRows: func(r *catalog.Relation) connector.Source {
			return table.NewSource(r, func(reader *table.Reader) { s.readers = append(s.readers, reader) })
		},
	}
	// A definition outlives its statement, so it cannot have parameters.
	switch s.node.(type) {
	case *ast.QueryStatement, *ast.Explain, *ast.Insert, *ast.Update, *ast.Delete:
		for _, p := range s.params {
			env.Params = append(env.Params, expr.Const{Value: p.Value, Typ: p.Type})
		}
	}
	return bind.New(env)
}
