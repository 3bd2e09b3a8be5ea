package exec

import (
	"cmp"
	"fmt"
	"os/user"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf"
	"github.com/millrace-sql/millrace/udf/guest"
)

func (s *statement) createSource(create *ast.CreateSource) error {
	binder, how := s.newBinder(), creation{name: create.Name, ifNotExists: create.IfNotExists}
	if s.skips(how, binder.Catalog) {
		return nil
	}
	record, err := binder.Source(create)
	if err == nil {
		_, err = s.putRelation(how, record, binder)
	}
	return err
}

func (s *statement) createView(create *ast.CreateView) error {
	binder, how := s.newBinder(), creation{name: create.Name, ifNotExists: create.IfNotExists, replace: create.OrReplace}
	if s.skips(how, binder.Catalog) {
		return nil
	}
	// Bound again, the same text could take in a new column or overload, which the view's jobs have not.
	if existing := binder.Catalog.Relation(create.Name.Name); create.OrReplace && existing != nil &&
		len(binder.Catalog.JobsReading(existing)) > 0 && parser.SameDefinition(existing.Definition, create.Text) {
		return nil
	}
	record, err := binder.View(create)
	if err == nil {
		_, err = s.putRelation(how, record, binder)
	}
	return err
}

// skips reports whether IF NOT EXISTS has met a relation. The definition is then not bound, since it may no longer be valid.
func (s *statement) skips(c creation, snapshot *catalog.Snapshot) bool {
	free, err := s.claim(c, snapshot)
	return !free && err == nil
}

func (s *statement) createTable(create *ast.CreateTable) (*Result, error) {
	engine, binder, how := s.session.engine, s.newBinder(), creation{name: create.Name, ifNotExists: create.IfNotExists}
	result := &Result{Tag: "CREATE TABLE"}
	if free, err := s.claim(how, binder.Catalog); !free {
		return result, err
	}
	record, fill, err := binder.CreateTable(create)
	if err != nil {
		return nil, err
	}
	record.Rows.ID = engine.lastRelationID.Add(1)
	if fill == nil {
		_, err = s.putRelation(how, record, binder)
		return result, err
	}

	// The rows come first, so that no one sees the table without them.
	tx := &transaction{}
	written, err := s.apply(fill, binder, tx)
	if err == nil {
		err = engine.epochs.Commit(s.ctx, &tx.Tx, engine.config.BatchRows)
	}
	created := false
	if err == nil {
		created, err = s.putRelation(how, record, binder)
	}
	if !created {
		return result, cmp.Or(err, engine.dropRows(record))
	}
	return &Result{Tag: fmt.Sprint("SELECT ", written.Affected), Affected: written.Affected}, nil
}

// creation is how a CREATE treats a name that is taken.
type creation struct {
	name                 ast.ObjectName
	ifNotExists, replace bool
	// also, unless it is nil, makes another change along with a new record.
	also func(*catalog.Tx) error
}

// claim reports whether a CREATE is to go on, in the given state of the catalog.
func (s *statement) claim(c creation, snapshot *catalog.Snapshot) (free bool, _ error) {
	switch {
	case snapshot.Relation(c.name.Name) == nil || c.replace:
		return true, nil
	case c.ifNotExists:
		s.skip(fmt.Sprintf("relation %q", c.name.Name), !parser.SameDefinition(snapshot.Relation(c.name.Name).Definition, s.node.Info().Text))
		return false, nil
	}
	return false, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", c.name.Name).At(c.name.Pos)
}

// skip tells the user that IF NOT EXISTS has met an object.
func (s *statement) skip(object string, differs bool) {
	if s.skipped = true; differs {
		s.notice("%s already exists, skipping; it has a different definition", object)
	} else {
		s.notice("%s already exists, skipping", object)
	}
}

func (s *statement) putRelation(c creation, record *catalog.Relation, binder *bind.Binder) (created bool, _ error) {
	var taken *catalog.Snapshot
	err := s.session.engine.catalog.Update(func(tx *catalog.Tx) error {
		if existing := tx.Relation(record.Name); existing != nil && !c.replace {
			taken = tx.Snapshot
			return nil
		} else if existing != nil {
			if err := checkReplacement(tx, existing, record); err != nil {
				return err.At(c.name.Pos)
			}
		}
		if err := tx.CheckUses(record.Uses, binder.Catalog); err != nil && s.session.engine.cluster != nil {
			return catalog.ErrOvertaken // a record that another server has put is never the same one
		} else if err := cmp.Or(err, s.checkInCluster(record)); err != nil {
			return err
		}
		if existing := tx.Relation(record.Name); existing != nil {
			return tx.Alter(existing, record)
		}
		if tx.PutRelation(record); c.also != nil {
			return c.also(tx)
		}
		return nil
	})
	if taken != nil {
		return s.claim(c, taken)
	}
	return err == nil, err
}

// checkReplacement makes sure that what reads a view still can, once it is replaced.
func checkReplacement(tx *catalog.Tx, existing, replacement *catalog.Relation) *sqlerr.Error {
	if existing.Kind != replacement.Kind {
		return wrongKind(existing, replacement.Kind)
	}
	if !catalog.HasColumns(replacement.Columns, existing.Columns) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "cannot drop, rename or change the type of the columns of %s", existing).
			WithHint("A replacement may only add columns at the end. Otherwise, use DROP VIEW first.")
	}
	for _, d := range append(tx.Dependents(existing), catalog.Dependent{Object: existing}) {
		switch r, ok := d.Object.(*catalog.Relation); {
		case ok && slices.Contains(replacement.Uses.Relations, r.Name):
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "%s would read itself", existing)
		case ok && r.Job != nil && !parser.SameDefinition(existing.Definition, replacement.Definition):
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change %s because %s depends on it", existing, r).
				WithHint("Drop the %s first, and create it again afterwards.", r.Kind)
		}
	}
	return nil
}

func wrongKind(r *catalog.Relation, wanted catalog.Kind) *sqlerr.Error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not a %s, but a %s", r.Name, wanted, r.Kind)
}

// processUser is who an embedded engine's statements come from.
var processUser = sync.OnceValue(func() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
})

// bodyBinder implements guest.Binder.
type bodyBinder struct {
	binder *bind.Binder
	spec   *catalog.FunctionSpec
}

func (b bodyBinder) BindBody(def *guest.Definition) (expr.Expr, error) {
	return b.binder.FunctionBody(b.spec, def.BodyPos)
}

// Expressions implements guest.ProceduralBinder.
func (b bodyBinder) Expressions() guest.ExpressionBinder { return b.binder.Procedural(b.spec) }

func (s *statement) functionRequest(create *ast.CreateFunction) (*udf.Request, error) {
	binder := s.newBinder()
	spec, err := binder.Function(create)
	if err != nil {
		return nil, err
	}
	request := &udf.Request{
		Function: catalog.Function{FunctionSpec: spec, Definition: create.Text, CreatedBy: s.session.User().Name},
		Options:  bind.Options(create.Options), BodyKind: create.Body.Kind, BodyPos: create.Body.Pos, LanguagePos: create.Language.Pos,
		Replace: create.OrReplace, IfNotExists: create.IfNotExists,
	}
	if request.Binder = (bodyBinder{binder, &request.Function.FunctionSpec}); s.session.engine.cluster != nil {
		request.Verify = s.pins.Verify
	}
	return request, nil
}

func (s *statement) createFunction(create *ast.CreateFunction) error {
	request, err := s.functionRequest(create)
	if err != nil {
		return err
	}
	current, outcome, err := s.session.engine.functions.Create(s.ctx, request)
	switch {
	case err != nil:
		return err
	case outcome == udf.Skipped:
		s.skip(current.String(), !parser.SameDefinition(current.Definition, create.Text) || request.FilesDiffer(current))
	case outcome == udf.Repeated:
		s.warn(fmt.Sprintf("this definition of %s was rolled back, and is now current again as revision %d", current, current.Revision))
		fallthrough
	case outcome == udf.Created:
		s.announce(current)
	}
	return nil
}
