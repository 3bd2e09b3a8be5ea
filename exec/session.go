package exec

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/millrace-sql/millrace/exec/pgcatalog"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/secret"
	"github.com/millrace-sql/millrace/storage/table"
	"github.com/millrace-sql/millrace/udf"
	"github.com/millrace-sql/millrace/udf/guest"
)

// Session is one user's connection to an engine. Several of its results may be open at once.
type Session struct {
	// BytesMayBeText is that of bind.Environment, for a client whose language has text as bytes too.
	BytesMayBeText bool
	// Client is for the audit log. It is set before the first statement.
	Client Client
	// LogsRaised has the notices of functions go to the log, as a job's do. It starts out true if nobody is notified.
	LogsRaised bool

	engine *Engine
	notify func(Notice)
	user   User
	// settings is never nil. initial is what RESET returns to.
	settings        atomic.Pointer[settings]
	initial         *settings
	settingsVersion atomic.Uint64
	deallocate      func(name string) (found bool)
	plans           planCache
	named           namedStatements
	// latest is the progress of the statement that began last.
	latest atomic.Pointer[progress]
	// tx is the open transaction, or nil.
	tx atomic.Pointer[transaction]
	// namedSinks has the name of each sink and maintenance that FinishSinks waits for.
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

// NewSession returns a privileged session of the process's own user. notify, which may be
// nil, is called by the goroutine that calls Execute, or a Result's Next or Close.
func (e *Engine) NewSession(notify func(Notice)) *Session {
	return e.NewSessionFor(User{Privileged: true}, notify)
}

// NewSessionFor is NewSession for a user whom the caller has authenticated.
func (e *Engine) NewSessionFor(user User, notify func(Notice)) *Session {
	s := &Session{engine: e, user: user, LogsRaised: notify == nil, initial: &settings{zone: time.UTC}}
	s.notify = func(n Notice) {
		if notify != nil && s.settings.Load().shows(n) {
			notify(n)
		}
	}
	s.settings.Store(s.initial)
	return s
}

// User returns whose session it is.
func (s *Session) User() User {
	if s.user.Name == "" {
		return User{Name: processUser(), Privileged: s.user.Privileged}
	}
	return s.user
}

// Zone returns the session's time zone.
func (s *Session) Zone() *time.Location { return s.settings.Load().zone }

// OnDeallocate names who keeps the session's prepared statements. forget is given a name, or "" for all.
func (s *Session) OnDeallocate(forget func(name string) (found bool)) { s.deallocate = forget }

// Parse parses statements for the session. As any error does, one here aborts an open transaction.
func (s *Session) Parse(source *sqlerr.Source) ([]ast.Statement, error) {
	statements, err := parser.Parse(source)
	if err != nil {
		s.Refuse(source.Text, err)
	}
	return statements, err
}

// Close rolls back an open transaction, stops the session's running statements, and waits until they hold nothing.
func (s *Session) Close() {
	tx := s.tx.Swap(nil)
	s.Interrupt(context.Canceled)
	if tx != nil {
		tx.Close()
	}
}

// Interrupt fails an open transaction and stops the session's running statements. Any goroutine may call it.
func (s *Session) Interrupt(cause error) {
	s.Abort()
	for _, running := range s.engine.runningStatements() {
		if running.session == s {
			running.stop(cause)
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
	// client is set for a COPY that may use STDIN or STDOUT.
	client *copyStreams
	// tx is the transaction that the statement is part of, or nil.
	tx *transaction
	// readers collects the readers of stored rows that the statement opens.
	readers []*table.Reader
	// job is set for the statement that runs a materialized view, a sink or a maintenance.
	job *jobHandle
	// shard is set for a run of a part of a cluster's job. holdsInCluster says that other servers have been told of the pins.
	shard          *shardRun
	holdsInCluster bool
	// raised has the notices of functions. It is nil for a job.
	raised *raisedNotices
	// secrets has the values that its connectors have been given.
	secrets *secret.Masker
	// pgCatalog is set once the statement has named a table or a function of pg_catalog.
	pgCatalog *pgcatalog.Catalog
	// readsSource says that it reads from outside the engine, and readsJob that it reads a materialized view.
	readsSource, readsJob bool
	// progress is nil for a job.
	progress *progress
	// timeout is set while statement_timeout applies.
	timeout *time.Timer
	// span is nil for a job, and unless the statement is traced.
	span *span.Span
	// audited is set if its outcome goes into the audit log. skipped says that IF EXISTS or IF NOT EXISTS has left it unbound.
	audited *auditedStatement
	skipped bool

	id     int64
	ctx    context.Context
	cancel context.CancelCauseFunc
	pins   *udf.Pins
	done   chan struct{}
}

// maxNameLength is how many characters of its text name a statement.
const maxNameLength = 100

// nameOf returns the start of a statement's text, on one line.
func nameOf(text string) string {
	if len(text) <= maxNameLength && !strings.Contains(text, "  ") && !strings.ContainsFunc(text, func(r rune) bool { return r != ' ' && unicode.IsSpace(r) }) {
		return text
	}
	name := strings.Join(strings.Fields(fmt.Sprintf("%.*s", maxNameLength, text)), " ")
	if len([]rune(text[:min(len(text), 4*maxNameLength+1)])) > maxNameLength {
		name += "..."
	}
	return name
}

// Execute starts a statement. ctx governs the whole life of the result, which the caller closes.
func (s *Session) Execute(ctx context.Context, node ast.Statement, params []Param) (*Result, error) {
	if named, ok := node.(*ast.Execute); ok {
		return s.executeNamed(ctx, named)
	}
	return s.execute(ctx, node, params, nil, (*statement).run)
}

func (s *Session) execute(ctx context.Context, node ast.Statement, params []Param, client *copyStreams, run func(*statement) (*Result, error)) (result *Result, err error) {
	st := &statement{session: s, node: node, params: params, client: client, name: nameOf(node.Info().Text), started: time.Now(), tx: s.tx.Load(), raised: newRaisedNotices(), secrets: &secret.Masker{}, progress: &progress{}}
	if !s.LogsRaised {
		ctx = guest.WithListener(ctx, st.raised.add)
	}
	if err := s.engine.begin(st.startSpan(ctx), st); err != nil {
		st.span.End(err)
		return nil, err
	}
	st.span.SetInt("millrace.query.id", st.id)
	s.latest.Store(st.progress)
	if limit := s.settings.Load().timeout; limit > 0 {
		st.timeout = time.AfterFunc(limit, func() { st.cancel(errTimeout) })
	}
	defer func() {
		if err != nil {
			err = st.failure(err)
			st.span.Fail(err)
			st.tx.abort()
		}
		st.endAudit(err)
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
	if err := cmp.Or(st.tx.admit(node), st.authorize()); err != nil {
		st.noteForAudit()
		return nil, err
	}
	if err := st.catchUp(); err != nil {
		st.noteForAudit()
		return nil, err
	}
	return run(st)
}

var errTimeout = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout")

func (s *statement) run() (*Result, error) {
	s.beginAudit()
	if err := s.enterTransaction(); err != nil {
		return nil, err
	}
	if s.session.engine.cluster != nil {
		return s.runInCluster(s.dispatch)
	}
	return s.dispatch()
}

func (s *statement) dispatch() (*Result, error) {
	switch node := s.node.(type) {
	case *ast.Transaction:
		return s.control(node)
	case *ast.Insert, *ast.Update, *ast.Delete:
		return s.write()
	case *ast.Copy:
		return s.copy(node)
	case *ast.CreateTable:
		return s.createTable(node)
	case *ast.CreateMaterializedView:
		return command("CREATE MATERIALIZED VIEW", s.createMaterializedView(node))
	case *ast.CreateSink:
		return command("CREATE SINK", s.createSink(node))
	case *ast.CreateMaintenance:
		return command("CREATE MAINTENANCE", s.createMaintenance(node))
	case *ast.VacuumIceberg:
		return command("VACUUM", s.vacuumIceberg(node))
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
		if node.Kind == ast.MaintenanceObject {
			return command("ALTER MAINTENANCE", s.alterMaintenance(node))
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
	case *ast.SetTransaction:
		return command("SET", s.setTransaction(node))
	case *ast.Reset:
		return command("RESET", s.reset(node))
	case *ast.Discard:
		return command("DISCARD ALL", s.discard())
	case *ast.Deallocate:
		return command(either(node.Name == "", "DEALLOCATE ALL", "DEALLOCATE"), s.session.forgetPrepared(node.Name))
	case *ast.Prepare:
		return command("PREPARE", s.nameStatement(node))
	case *ast.Declare:
		return command("DECLARE CURSOR", s.declare(node))
	case *ast.Fetch:
		return s.fetch(node)
	case *ast.Close:
		return s.closeCursor(node.Name)
	case *ast.Do:
		return command("DO", s.do(node))
	case *ast.Backup:
		return command("BACKUP", s.backup(node))
	case *ast.Terminate:
		return command("TERMINATE", s.terminate(node))
	case *ast.Flush:
		return command("FLUSH", s.session.engine.flush(s.ctx))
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
	return s.secrets.MaskError(s.disclosed(sqlerr.From(err)).At(s.node.Position()))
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
	return &builtin.Env{Context: ctx, Now: datetime.FromTime(now), Zone: s.session.Zone(), User: s.session.user.Name}
}

func (s *statement) newBinder() *bind.Binder {
	engine := s.session.engine
	env := bind.Environment{
		Catalog: engine.catalog.Snapshot(), ResolveFunction: s.pins.Resolve, NoteDefaults: s.pins.NoteDefaults,
		SystemTable: s.systemTable, SystemFunction: s.systemFunction, Builtins: s.builtins(s.ctx),
		Process: connector.Process{Pipes: s.pipes(), Log: s.connectorLog()}, ResolveSecret: s.resolveSecret, Batches: s.copiedBatches(), AdmitSource: s.admitSource,
		BytesMayBeText: s.session.BytesMayBeText,
		StoredRows: func(r *catalog.Relation) connector.Source {
			if s.readsJob = s.readsJob || r.Job != nil; engine.cluster != nil {
				return &clusterView{s, r}
			}
			return table.NewSource(r, func(reader *table.Reader) { s.readers = append(s.readers, reader) })
		},
	}
	// A definition outlives its statement, so it cannot have parameters.
	switch s.node.(type) {
	case *ast.QueryStatement, *ast.Explain, *ast.Insert, *ast.Update, *ast.Delete, *ast.Copy:
		for _, p := range s.params {
			env.Params = append(env.Params, expr.Const{Value: p.Value, Typ: p.Type})
		}
	}
	return bind.New(env)
}
