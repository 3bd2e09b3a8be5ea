// Package grammar parses queries and expressions with the TiDB parser, whose
// grammar is MySQL's, so that they mean what they do in PostgreSQL.
//
// TiDB never sees the user's text. The tokens are first rewritten, one to a
// line, into a skeleton that both dialects read alike: structural keywords pass
// through, and everything else becomes a mark, a quoted number that indexes a
// side table. TiDB checks the skeleton and builds its tree of clauses, joins,
// set operations, calls, cases and windows, which is converted to ours at once.
// The line of a TiDB error leads back to the user's token.
//
// TiDB has no say in precedence. The operands and operators of an expression
// reach it as one flat chain, which is rebuilt by PostgreSQL's table:
//
//	SELECT -a::int AS x FROM t FULL JOIN u USING (k) WHERE f(a, 1)
//	SELECT `0`(), `1` | `2` | `3` AS `4` FROM `5` LEFT JOIN `6` USING (`7`) WHERE `8`(`9`, `10`)
//
// Each file holds both halves of its constructs: the methods that rewrite,
// and the convert methods that read TiDB's tree back.
package grammar

import (
	"fmt"
	"strconv"
	"sync"

	tidbparser "github.com/pingcap/tidb/pkg/parser"
	tidb "github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // TiDB requires a driver for literals, though it is given none.

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Parser reads queries, expressions and types at a Cursor. Each method stops at
// the first token that cannot continue its construct, and reports errors
// through the Cursor.
type Parser struct {
	*lexer.Cursor
	// Options reads the list that follows WITH.
	Options func() []ast.Option

	skeleton []byte
	origins  []int // for each line of skeleton, the index of the user's token
	marks    []any
	height   int // of the tallest tree converted within the current measure

	inserted int // the index of the token that starts the query of the latest INSERT

	params    int  // the highest parameter number so far
	anonymous bool // the parameters are written as ?
	questions int  // how many ? the text has had, in all its statements
}

// Query reads a query.
func (p *Parser) Query() *ast.Query {
	return p.parseQuery(nil)
}

// LiveQuery reads a query that may have an EMIT clause.
func (p *Parser) LiveQuery() (*ast.Query, ast.Emit) {
	var emit ast.Emit
	query := p.parseQuery(&emit)
	return query, emit
}

// InsertedQuery reads the query of an INSERT. If that is a bare VALUES, it may hold DEFAULT.
func (p *Parser) InsertedQuery() *ast.Query {
	p.inserted = p.Index()
	return p.Query()
}

func (p *Parser) parseQuery(emit *ast.Emit) *ast.Query {
	return parse(p, func() { p.query(emit) }, func(tree tidb.StmtNode) *ast.Query { return p.convertQuery(tree) })
}

// Expr reads an expression.
func (p *Parser) Expr() ast.Expr {
	return parse(p, func() { p.emit("DO"); p.expr() }, func(tree tidb.StmtNode) ast.Expr {
		return p.convertExpr(tree.(*tidb.DoStmt).Exprs[0])
	})
}

// SelectItems reads a select list.
func (p *Parser) SelectItems() []ast.SelectItem {
	return parse(p, func() { p.emit("SELECT"); p.passList(p.selectItem) }, func(tree tidb.StmtNode) []ast.SelectItem {
		return p.convertItems(tree.(*tidb.SelectStmt).Fields.Fields)
	})
}

// From reads the items of a FROM clause.
func (p *Parser) From() ast.TableExpr {
	head := &term{}
	return parse(p, func() { p.emit("SELECT * FROM"); p.from(head) }, func(tree tidb.StmtNode) ast.TableExpr {
		return p.convertFrom(head, tree.(*tidb.SelectStmt).From.TableRefs)
	})
}

// parse takes one construct through TiDB. After an error, it returns the zero value.
func parse[T any](p *Parser, rewrite func(), convert func(tidb.StmtNode) T) (node T) {
	p.marks = p.marks[:0]
	rewrite()
	if tree := p.parseSkeleton(); tree != nil {
		node = convert(tree)
	}
	return node
}

// TakeParams returns the highest parameter number read since it was last called.
func (p *Parser) TakeParams() int {
	params := p.params
	p.params, p.anonymous = 0, false
	return params
}

var tidbParsers = sync.Pool{New: func() any {
	parser := tidbparser.New()
	parser.SetParserConfig(tidbparser.ParserConfig{EnableWindowFunction: true, SkipPositionRecording: true})
	return parser
}}

// parseSkeleton gives what has been emitted to TiDB. It does so even when the
// rewriting has failed, because TiDB may find an earlier error.
func (p *Parser) parseSkeleton() tidb.StmtNode {
	skeleton, origins := string(p.skeleton), p.origins
	p.skeleton, p.origins = p.skeleton[:0], p.origins[:0]

	parser := tidbParsers.Get().(*tidbparser.Parser)
	defer tidbParsers.Put(parser)
	trees, _, err := parser.ParseSQL(skeleton)
	if err != nil {
		var line int
		switch _, scanErr := fmt.Sscanf(err.Error(), "line %d", &line); {
		case scanErr != nil:
			p.Fail(sqlerr.New(sqlerr.SyntaxError, "syntax error"))
		case line <= len(origins):
			p.Reject(origins[line-1])
		default:
			p.Require(false)
		}
	}
	if p.Err() != nil {
		return nil
	}
	return trees[0]
}

// emit adds a line to the skeleton, on behalf of the current token.
func (p *Parser) emit(text string) {
	if p.Err() == nil {
		p.skeleton = append(append(p.skeleton, text...), '\n')
		p.origins = append(p.origins, p.Index())
	}
}

// pass hands the current token to TiDB if it is one of the given keywords or symbols.
func (p *Parser) pass(texts ...string) bool {
	if !p.Token().IsAny(texts...) {
		return false
	}
	p.emit(p.Token().Text)
	p.Next()
	return true
}

// passList rewrites a list that commas separate.
func (p *Parser) passList(item func()) {
	for item(); p.pass(","); {
		item()
	}
}

// mark emits a name that stands for payload.
func (p *Parser) mark(payload any) {
	var name [16]byte
	p.emit(string(append(strconv.AppendInt(append(name[:0], '`'), int64(len(p.marks)), 10), '`')))
	p.marks = append(p.marks, payload)
}

// markCall emits a call that stands for payload, around what args emits.
func (p *Parser) markCall(payload any, args func()) {
	p.mark(payload)
	p.emit("(")
	args()
	p.emit(")")
}

// nextArg starts an argument of a markCall.
func (p *Parser) nextArg() {
	if p.Err() == nil && p.skeleton[len(p.skeleton)-2] != '(' {
		p.emit(",")
	}
}

// arg rewrites an expression as an argument of a markCall.
func (p *Parser) arg() {
	p.nextArg()
	p.expr()
}

// payload returns what a mark stands for.
func (p *Parser) payload(name tidb.CIStr) any {
	index, _ := strconv.Atoi(name.O)
	return p.marks[index]
}

// unmark returns the payload of a mark or a markCall, and the arguments of the latter.
func (p *Parser) unmark(node tidb.ExprNode) (any, []tidb.ExprNode) {
	if call, ok := node.(*tidb.FuncCallExpr); ok {
		return p.payload(call.FnName), call.Args
	}
	return p.payload(node.(*tidb.ColumnNameExpr).Name.Name), nil
}

// measure returns the height of the tallest tree that convert builds. A long
// chain is flat in the text and tall as a tree, so counting nesting is not enough.
func (p *Parser) measure(convert func()) int {
	outer := p.height
	p.height = 0
	convert()
	height := p.height
	p.height = max(outer, height)
	return height
}

// reach records that a tree of the given height has been built, and returns the height.
func (p *Parser) reach(height int, node ast.Node) int {
	p.height = max(p.height, height)
	p.LimitDepth(height, ast.Place{Pos: node.Position()})
	return height
}
