// Package bind gives a syntax tree its meaning: it resolves names, settles types
// by PostgreSQL's rules, and builds the logical plan.
//
// Inside the package a fault is a panic with a *sqlerr.Error, as in a recursive-
// descent parser. Every exported method recovers it, and returns it.
package bind

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
)

const (
	// maxColumns stops views and CTEs that each read the one before several times from filling memory.
	maxColumns = 1_000_000
	// maxExpansions bounds the nesting of views, computed columns and argument defaults.
	maxExpansions = 200
	// maxExpanded bounds how many of those one statement has in all.
	maxExpanded = 20_000
)

// Environment is what names resolve against.
type Environment struct {
	Catalog *catalog.Snapshot
	// ResolveFunction offers choose the user functions of a name, and pins the one that it picks.
	ResolveFunction func(name string, choose func([]*expr.UserFunc) int) *expr.UserFunc
	// NoteDefaults is told of each function whose default for an argument becomes part of the plan.
	NoteDefaults func(expr.Signature)
	// SystemTable returns the table of a schema other than public, or nil.
	SystemTable func(name ast.ObjectName) *tablefunc.Func
	// SystemFunction returns the overloads of a function that reads the engine's state, or nil.
	// If isSet, it is a table function, whose overloads give their rows as an array.
	SystemFunction func(name ast.ObjectName) (overloads []*builtin.Func, isSet bool)
	// StoredRows returns the source of a table or a materialized view.
	StoredRows func(*catalog.Relation) connector.Source
	// Process and ResolveSecret are handed to connectors.
	Process       connector.Process
	ResolveSecret options.Resolver
	Params        []expr.Const
	Builtins      *builtin.Env
	// BytesMayBeText has a BYTEA parameter that is stored in a TEXT or JSONB column read as its text.
	BytesMayBeText bool
	// Batches, unless it is nil, is what a COPY FROM reads.
	Batches *Batches
	// AdmitSource, unless it is nil, may refuse an outside source before anything of it is read.
	// isPath says that the statement's own text names it, with FROM 'path'.
	AdmitSource func(isPath bool) error
}

// Binder binds one statement.
type Binder struct {
	Environment
	IDs plan.IDs
	// Uses collects what the statement's own text refers to.
	Uses catalog.Uses

	// stored is set while a definition from the catalog is bound. Its function
	// names mean what they meant at CREATE, whatever has been overloaded since.
	stored               *catalog.Uses
	expansions, expanded int // how many are under way, and how many there have been
	// self is the function whose body is being bound, which may call itself.
	self *expr.UserFunc
	// compiling is set while that body is bound for the compiler, and not as a subquery.
	compiling *compilation
	// plannedReads has the relations that the bodies of planned functions have named.
	plannedReads []string
	plannedCalls []plannedScalar
	// userSets holds the users' table functions that expressions have called.
	userSets []*tablefunc.Func
	// userAggregates holds the users' aggregates that have been called.
	userAggregates []*aggregate.Func
	// outputs has the OUT parameters of the calls of scalar functions that have any. In FROM they are columns.
	outputs map[expr.Expr][]types.Field
	// sampled has the record of each FROM 'path' whose columns the statement has inferred.
	sampled []*catalog.Relation
	// inferredScans has the scan that gives each inferred column.
	inferredScans map[expr.ColumnID]*plan.Scan
	// places remembers where columns and literals were written, for errors found later.
	places map[expr.Expr]sqlerr.Pos
	// placeholders is nil unless the parameters have no values. It has the index of each mention of one without a type.
	placeholders map[*expr.Const]int
	// untyped marks the parameters that have had such a mention.
	untyped      []bool
	untypedTwice bool
	// slots is nil unless the plan is to read its parameters as it runs. It has the function that gives each.
	slots []*builtin.Func
}

// New returns a binder for one statement.
func New(env Environment) *Binder {
	return &Binder{
		Environment: env, places: map[expr.Expr]sqlerr.Pos{}, outputs: map[expr.Expr][]types.Field{},
		inferredScans: map[expr.ColumnID]*plan.Scan{},
	}
}

// Query is a bound query.
type Query struct {
	Root    plan.Node
	Columns []*expr.Column
	// Fields are Columns under the names that the user sees.
	Fields []types.Field
}

// Query binds a query.
func (b *Binder) Query(query *ast.Query) (_ *Query, err error) {
	defer sqlerr.Recover(&err)
	result := b.query(query, &scope{})
	return &Query{Root: result.node, Columns: result.outputs(), Fields: result.fields()}, nil
}

// Type resolves the name of a type.
func Type(name *ast.TypeName) (_ types.Type, err error) {
	defer sqlerr.Recover(&err)
	return resolveType(name), nil
}

// expand binds text from the catalog, whose references are not the statement's own.
func (b *Binder) expand(at ast.Node, uses *catalog.Uses, bind func()) {
	if b.expansions++; b.expansions > maxExpansions {
		fail(at, sqlerr.StatementTooComplex, "views and definitions are nested more than %d deep", maxExpansions)
	}
	if b.expanded++; b.expanded > maxExpanded {
		fail(at, sqlerr.StatementTooComplex, "the query reads views and sources more than %d times once its views are expanded", maxExpanded)
	}
	check(at, b.Builtins.Context.Err())
	stored, own, params := b.stored, b.Uses, b.Params
	b.stored, b.Uses, b.Params = uses, catalog.Uses{}, nil
	bind()
	b.stored, b.Uses, b.Params = stored, own, params
	b.expansions--
}

// definitionOf parses the CREATE statement of a relation.
func definitionOf[Statement ast.Statement](at ast.Node, r *catalog.Relation) Statement {
	statements, err := parser.Parse(&sqlerr.Source{Name: r.String(), Text: r.Definition})
	check(at, err)
	return statements[0].(Statement)
}

func (b *Binder) newColumn(name string, t types.Type) *expr.Column {
	if b.IDs.Count() > maxColumns {
		panic(sqlerr.New(sqlerr.StatementTooComplex, "the query has more than %d columns once its views are expanded", maxColumns))
	}
	return b.IDs.New(name, t)
}

// constant evaluates an expression whose value the plan depends on.
func (b *Binder) constant(at ast.Node, e expr.Expr, what string) types.Datum {
	folder := rewrite.Folder{Env: b.Builtins, Upto: builtin.Stable}
	if b.isReused() {
		folder.Upto = builtin.Immutable
	}
	folded, err := folder.TryFold(e)
	check(at, err)
	c, ok := folded.(*expr.Const)
	if !ok {
		fail(at, sqlerr.FeatureNotSupported, "%s must be a constant", what)
	}
	if c.Value.Null && b.placeholders != nil {
		return b.standIn(c.Typ)
	}
	return c.Value
}

func fail(at ast.Node, code sqlerr.Code, format string, args ...any) {
	panic(errorAt(at, code, format, args...))
}

func errorAt(at ast.Node, code sqlerr.Code, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(code, format, args...).At(at.Position())
}

func unsupported(at ast.Node, what string) { panic(sqlerr.Unsupported(at.Position(), what)) }

func check(at ast.Node, err error) {
	if err != nil {
		panic(sqlerr.From(err).At(at.Position()))
	}
}
