package exec

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/table"
)

// TransactionStatus is where a session stands. Its values are those of PostgreSQL's protocol.
type TransactionStatus byte

// The statuses.
const (
	Idle          TransactionStatus = 'I'
	InTransaction TransactionStatus = 'T'
	// Failed is a transaction that can run nothing until a ROLLBACK.
	Failed TransactionStatus = 'E'
)

// TransactionStatus returns where the session stands.
func (s *Session) TransactionStatus() TransactionStatus {
	switch tx := s.tx.Load(); {
	case tx == nil:
		return Idle
	case tx.aborted.Load():
		return Failed
	}
	return InTransaction
}

// InFailedTransaction reports whether the session can run nothing until a ROLLBACK.
func (s *Session) InFailedTransaction() bool { return s.TransactionStatus() == Failed }

// Abort fails the open transaction, if there is one, after an error that the session has not seen.
func (s *Session) Abort() { s.tx.Load().abort() }

// BeginImplicit makes the statements until EndImplicit one transaction, unless one is open. A BEGIN among them takes it over.
func (s *Session) BeginImplicit() {
	if s.tx.Load() == nil {
		s.begin(time.Now()).implicit = true
	}
}

// EndImplicit commits what BeginImplicit began, or rolls it back if it has failed. It leaves any other transaction open.
func (s *Session) EndImplicit(ctx context.Context) error {
	tx := s.tx.Load()
	if tx == nil || !tx.implicit {
		return nil
	}
	if tx.aborted.Load() {
		s.rollback(tx)
		return nil
	}
	// As a statement, the commit keeps the engine open.
	_, err := s.execute(ctx, &ast.Transaction{StatementInfo: ast.StatementInfo{Text: string(ast.Commit)}, Action: ast.Commit}, nil, nil,
		func(st *statement) (*Result, error) { return command(string(ast.Commit), st.commit()) })
	if err != nil && s.tx.Load() == tx {
		s.rollback(tx)
	}
	return err
}

func (s *Session) begin(at time.Time) *transaction {
	current := s.settings.Load()
	tx := &transaction{started: at, before: current, lasting: current}
	s.tx.Store(tx)
	return tx
}

func (s *statement) commit() error {
	s.session.tx.Store(nil)
	defer s.tx.Close()
	if err := s.session.engine.lockAndCommit(s.ctx, s.tx); err != nil {
		s.session.adopt(s.tx.before)
		return err
	}
	s.session.adopt(s.tx.lasting)
	return nil
}

func (s *Session) rollback(tx *transaction) {
	s.tx.Store(nil)
	tx.Close()
	s.adopt(tx.before)
	if tx.definitions > 0 {
		s.notify(Notice{Severity: "WARNING", Message: notRolledBack})
	}
}

const notRolledBack = "ALTER, CREATE and DROP take effect at once, and were not rolled back"

// admit fails if the transaction has failed, unless the statement is a way out of that.
func (t *transaction) admit(statement ast.Statement) error {
	if t == nil || !t.aborted.Load() {
		return nil
	}
	if control, ok := statement.(*ast.Transaction); ok && slices.Contains([]ast.TransactionAction{ast.Commit, ast.Rollback, ast.RollbackTo}, control.Action) {
		return nil
	}
	return sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
}

// enterTransaction makes a statement that is about to run a part of its transaction.
func (s *statement) enterTransaction() error {
	if s.session.settings.Load().isReadOnly() && changesData(s.node) {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", verbOf(executed(s.node)))
	}
	if s.tx == nil {
		return nil
	}
	if needsCommittedRows(s.node) {
		if err := s.commitImplicit(); err != nil {
			return err
		}
	}
	if isDefinition(s.node) {
		s.tx.definitions++
	}
	return nil
}

func isDefinition(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.CreateSource, *ast.CreateView, *ast.CreateFunction, *ast.CreateTable, *ast.CreateMaterializedView, *ast.CreateSink, *ast.Drop,
		*ast.CreateMaintenance, *ast.AlterJob, *ast.AlterOptions, *ast.AddColumns, *ast.RollbackFunction:
		return true
	}
	return false
}

// changesData reports whether a read-only transaction refuses a statement.
func changesData(statement ast.Statement) bool {
	switch node := statement.(type) {
	case *ast.Copy:
		return node.Query == nil
	case *ast.Do, *ast.Flush, *ast.Backup:
		return false
	}
	return !onlyReads(statement)
}

// needsCommittedRows reports whether a statement would miss, or undo, the writes that wait for a commit.
func needsCommittedRows(statement ast.Statement) bool {
	switch node := statement.(type) {
	case *ast.Flush, *ast.Backup, *ast.AlterJob, *ast.AddColumns:
		return true
	case *ast.Drop:
		return !node.Kind.IsRoutine()
	}
	return false
}

// commitImplicit commits the writes of an implicit transaction so far, so that a script
// which is sent as one message sees its own rows in views and sinks, as it does statement by statement.
func (s *statement) commitImplicit() error {
	if s.tx == nil || !s.tx.implicit {
		return nil
	}
	defer s.tx.Restore(table.Tx{})
	return s.session.engine.lockAndCommit(s.ctx, s.tx)
}

// verbOf returns a statement's first word, in capitals.
func verbOf(statement ast.Statement) string {
	text := statement.Info().Text
	if end := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		text = text[:end]
	}
	return strings.ToUpper(text)
}

func (s *statement) control(node *ast.Transaction) (*Result, error) {
	switch node.Action {
	case ast.Begin:
		return command(string(ast.Begin), s.beginBlock(node.Modes))
	case ast.Savepoint:
		return command(string(ast.Savepoint), s.save(node.Savepoint))
	case ast.Release:
		return command(string(ast.Release), s.release(node.Savepoint))
	case ast.RollbackTo:
		return command(string(ast.Rollback), s.rollbackTo(node.Savepoint))
	}
	if !s.inBlock() {
		s.warn("there is no transaction in progress")
	}
	switch {
	case s.tx == nil:
		return command(string(node.Action), nil)
	case node.Action == ast.Commit && !s.tx.aborted.Load():
		return command(string(ast.Commit), s.commit())
	}
	s.session.rollback(s.tx)
	return command(string(ast.Rollback), nil)
}

// inBlock reports whether the statement follows a BEGIN.
func (s *statement) inBlock() bool { return s.tx != nil && !s.tx.implicit }

func (s *statement) beginBlock(modes ast.TransactionModes) error {
	if s.inBlock() {
		s.warn("there is already a transaction in progress")
		return s.session.setModes(modes, "")
	}
	tx := s.tx
	if tx == nil {
		tx = s.session.begin(s.started)
	}
	err := s.session.setModes(modes, "")
	if err == nil {
		tx.implicit = false
	} else if s.tx == nil {
		s.session.rollback(tx)
	}
	return err
}

// savepoint is a transaction as it was at a SAVEPOINT.
type savepoint struct {
	name             string
	writes           table.Tx
	definitions      int
	current, lasting *settings
}

const maxSavepoints = 100_000

func (s *statement) requireBlock(what string) error {
	if s.inBlock() {
		return nil
	}
	return sqlerr.New(sqlerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", what)
}

func (s *statement) save(name string) error {
	if err := s.requireBlock("SAVEPOINT"); err != nil {
		return err
	}
	if len(s.tx.savepoints) == maxSavepoints {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction cannot have more than %d savepoints", maxSavepoints).
			WithHint("RELEASE those that are no longer needed.")
	}
	writes, err := s.tx.Save(s.checkRecall)
	if err != nil {
		return err
	}
	s.tx.savepoints = append(s.tx.savepoints, savepoint{strings.Clone(name), writes, s.tx.definitions, s.session.settings.Load(), s.tx.lasting})
	return nil
}

// findSavepoint returns the index of the latest savepoint with the given name.
func (s *statement) findSavepoint(verb, name string) (int, error) {
	if err := s.requireBlock(verb + " SAVEPOINT"); err != nil {
		return 0, err
	}
	for i, saved := range slices.Backward(s.tx.savepoints) {
		if saved.name == name {
			return i, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidSavepoint, "savepoint %q does not exist", name)
}

func (s *statement) release(name string) error {
	i, err := s.findSavepoint("RELEASE", name)
	if err == nil {
		s.tx.savepoints = slices.Delete(s.tx.savepoints, i, len(s.tx.savepoints))
	}
	return err
}

func (s *statement) rollbackTo(name string) error {
	i, err := s.findSavepoint("ROLLBACK TO", name)
	if err != nil {
		return err
	}
	tx := s.tx
	tx.savepoints = slices.Delete(tx.savepoints, i+1, len(tx.savepoints))
	saved := &tx.savepoints[i]
	tx.Restore(saved.writes)
	tx.lasting = saved.lasting
	s.session.adopt(saved.current)
	tx.aborted.Store(false)
	if tx.definitions > saved.definitions {
		saved.definitions = tx.definitions
		s.warn(notRolledBack)
	}
	return nil
}
