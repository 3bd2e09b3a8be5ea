package exec

import (
	"cmp"
	"context"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/storage/datadir"
	"github.com/millrace-sql/millrace/storage/kv"
)

// Checker finds the errors of statements without running them. It has an engine in memory whose jobs never
// start. Definitions take effect there, so that later statements can use them; all else is only planned.
type Checker struct{ session *Session }

// OpenChecker returns a checker that starts from the definitions in config.DataDir, if there are any.
// That directory is only read, and may be in use. The caller closes the checker.
func OpenChecker(config Config, notify func(Notice)) (*Checker, error) {
	config.checking = &checking{dataDir: config.DataDir}
	config.DataDir, config.Artifacts, config.Paused = "", "", false
	engine, err := Open(config)
	if err != nil {
		return nil, err
	}
	return &Checker{engine.NewSession(notify)}, nil
}

// Close frees the checker.
func (c *Checker) Close() error { return c.session.engine.Close() }

// Check returns the error that a statement would have before it met any row. An error has no effect on later statements.
func (c *Checker) Check(ctx context.Context, node ast.Statement) error {
	// No transaction is ever open here, which SET LOCAL would warn of.
	if set, ok := node.(*ast.Set); ok {
		lasting := *set
		lasting.Local, node = false, &lasting
	}
	work := func(s *statement) (*Result, error) { return &Result{}, s.check() }
	if onlyDefines(node) {
		work = (*statement).run
	}
	result, err := c.session.execute(ctx, node, nil, &copyStreams{}, work)
	if err == nil {
		result.Close()
	}
	return err
}

// onlyDefines reports whether a statement reads and changes nothing but the catalog and the session.
func onlyDefines(node ast.Statement) bool {
	switch node := node.(type) {
	case *ast.AlterJob:
		return node.Action == ast.UpgradeJob
	case *ast.CreateSource, *ast.CreateView, *ast.CreateFunction, *ast.CreateMaterializedView, *ast.CreateSink, *ast.Drop,
		*ast.CreateMaintenance, *ast.AlterOptions, *ast.AddColumns, *ast.RollbackFunction, *ast.VacuumFunctions,
		*ast.Set, *ast.Reset, *ast.Discard, *ast.Show, *ast.ShowCreate, *ast.Describe:
		return true
	}
	return false
}

// check plans a statement, or looks for what it names.
func (s *statement) check() (err error) {
	switch node := s.node.(type) {
	case *ast.QueryStatement:
		_, _, err = s.plan(node)
	case *ast.Explain:
		err = s.checkExplain(node)
	case *ast.Insert, *ast.Update, *ast.Delete:
		err = s.checkWrite()
	case *ast.Copy:
		err = s.checkCopy(node)
	case *ast.CreateTable:
		err = s.checkTable(node)
	case *ast.AlterJob:
		_, err = s.alterTarget(s.session.engine.catalog.Snapshot(), node.AlterTarget)
	case *ast.VacuumIceberg:
		_, err = s.newBinder().Vacuum(node)
	case *ast.Do:
		err = s.pins.CheckBlock(s.ctx, s.blockRequest(node))
	}
	return err
}

func (s *statement) checkWrite() error {
	binder := s.newBinder()
	bound, err := binder.Change(s.node)
	if err == nil {
		_, err = planWrite(bound, binder)
	}
	return err
}

func (s *statement) checkCopy(node *ast.Copy) error {
	if node.Query == nil {
		return s.checkWrite()
	}
	binder := s.newBinder()
	query, err := binder.CopiedQuery(node)
	if err != nil {
		return err
	}
	_, columns, err := s.plan(query)
	if err == nil {
		_, err = binder.CopyTo(node, columns)
	}
	return err
}

// checkTable creates a table, without the rows of its query.
func (s *statement) checkTable(create *ast.CreateTable) error {
	binder, how := s.newBinder(), creation{name: create.Name, ifNotExists: create.IfNotExists}
	if free, err := s.claim(how, binder.Catalog); !free {
		return err
	}
	record, fill, err := binder.CreateTable(create)
	if err != nil {
		return err
	}
	if record.Rows.ID = s.session.engine.lastRelationID.Add(1); fill != nil {
		_, err = planWrite(fill, binder)
	}
	if err == nil {
		_, err = s.putRelation(how, record, binder)
	}
	return err
}

// checking marks the engine of a Checker.
type checking struct{ dataDir string }

// borrowDefinitions gives the empty engine of a Checker the definitions of its data directory.
// Checkpoints stay behind: with one, dropping or altering a sink would publish its output.
func (e *Engine) borrowDefinitions() error {
	if e.config.checking == nil || e.config.checking.dataDir == "" {
		return nil
	}
	dir, err := datadir.Inspect(e.config.FS, e.config.checking.dataDir)
	if dir == nil {
		return err
	}
	e.artifacts = borrowedArtifacts{Store: e.artifacts, lender: dir.Artifacts()}
	stored, batch := kv.Config{Dir: dir.StorePath(), FS: e.config.FS, Log: e.config.Logger, Halt: e.config.Halt}, e.store.NewBatch()
	return cmp.Or(stored.CopyTo(batch, kv.SpaceRelations, kv.SpaceFunctions), batch.Apply())
}

// borrowedArtifacts is a store that also has what another has, and never changes that one.
type borrowedArtifacts struct {
	artifact.Store
	lender artifact.Store
}

func (b borrowedArtifacts) Get(digest string) ([]byte, error) {
	if content, err := b.Store.Get(digest); err == nil {
		return content, nil
	}
	return b.lender.Get(digest)
}
