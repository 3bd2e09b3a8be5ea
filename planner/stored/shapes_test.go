package stored

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

// notStored lists the fields that a job's start sets.
var notStored = []string{
	"View.Rows", "Scan.Source", "Scan.Envelope", "Scan.SkipUnreadable", "Async.Overlap.Calls", "Accumulation.Method", "Call.Zone", "Call.Env",
}

// neverRun lists the structs of packages plan and expr that no physical plan has, other than as a part of a shape.
var neverRun = strings.Fields(`Aggregate GroupingSets Join TemporalJoin Lateral Subquery OneSuffices Deferred
	AggregateCall OverFunc Sets Spacing Leaf Unary Comparison Copier IDs Overlap UserFunc PlannedBody Variable`)

func TestEveryFieldHasAStoredForm(t *testing.T) {
	for goType, s := range shapes() {
		value := reflect.New(goType)
		places := slices.Collect(maps.Values(s.fields(value.Interface())))
		var check func(path string, v reflect.Value)
		check = func(path string, v reflect.Value) {
			isStored := slices.ContainsFunc(places, func(place any) bool {
				p := reflect.ValueOf(place)
				return p.Pointer() == v.UnsafeAddr() && v.Type().ConvertibleTo(p.Type().Elem())
			})
			switch {
			case isStored || v.Type().Size() == 0 || slices.Contains(notStored, path):
			case v.Kind() == reflect.Struct:
				for i := range v.NumField() {
					check(path+"."+v.Type().Field(i).Name, v.Field(i))
				}
			default:
				t.Errorf("%s is not in its shape", path)
			}
		}
		check(goType.Name(), value.Elem())
	}
}

// declarations visits each type and each group of constants in a package's source.
func declarations(t *testing.T, dir string, visit func(*ast.GenDecl)) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if d, ok := declaration.(*ast.GenDecl); ok && (d.Tok == token.TYPE || d.Tok == token.CONST) {
				visit(d)
			}
		}
	}
}

func TestEveryNodeAndValueHasAStoredForm(t *testing.T) {
	known, counts := slices.Clone(neverRun), map[string]int{}
	for goType := range shapes() {
		known = append(known, goType.Name())
	}
	for _, dir := range []string{"../plan", "../../sql/expr"} {
		declarations(t, dir, func(d *ast.GenDecl) {
			switch first := d.Specs[0].(type) {
			case *ast.TypeSpec:
				if _, isStruct := first.Type.(*ast.StructType); isStruct && first.Name.IsExported() && !slices.Contains(known, first.Name.Name) {
					t.Errorf("%s has no shape", first.Name)
				}
			case *ast.ValueSpec:
				if name, ok := first.Type.(*ast.Ident); ok {
					counts[name.Name] += len(d.Specs)
				}
			}
		})
	}
	for goType, names := range enumerations() {
		if goType.PkgPath() == reflect.TypeFor[plan.Scan]().PkgPath() && counts[goType.Name()] != len(names) {
			t.Errorf("%s has %d values, and %d stored names", goType, counts[goType.Name()], len(names))
		}
	}
}

func TestEveryNodeIsInAPlanThatMustKeepLoading(t *testing.T) {
	plans, err := os.ReadFile("../../testdata/plans/views.ndjson")
	if err != nil {
		t.Fatal(err)
	}
	for goType, s := range shapes() {
		pointer := reflect.New(goType).Interface()
		_, isNode := pointer.(plan.Node)
		_, isExpr := pointer.(expr.Expr)
		isPart := slices.ContainsFunc(partShapes(), func(part shape) bool { return part.goType == goType })
		if (isNode || isExpr) && !isPart && !slices.Contains(inNoView, s.name) && !bytes.Contains(plans, []byte(`"is":"`+s.name+`"`)) {
			t.Errorf("no view in testdata/plans has a %q", s.name)
		}
	}
}

// inNoView lists the nodes that only sinks have, and the expression that is stored as an index.
var inNoView = []string{"changelog", "key_changes", "limit", "sort", "column"}

func TestEveryBuiltinComesBackByItsName(t *testing.T) {
	concrete := func(params []types.Type) (args []types.Type) {
		for _, p := range params {
			args = append(args, types.Bindings{}.Apply(p))
		}
		return args
	}
	for _, f := range aggregate.All() {
		if slices.ContainsFunc(f.Args, types.Type.IsPolymorphic) {
			f = f.For(concrete(f.Args))
		}
		if got := nameAggregate(f).resolve(); got.Name != f.Name || !slices.Equal(got.Args, f.Args) || got.Result != f.Result {
			t.Errorf("aggregate %s%v came back as %s%v", f.Name, f.Args, got.Name, got.Args)
		}
	}
	for _, f := range tablefunc.All() {
		if slices.ContainsFunc(f.Args, types.Type.IsPolymorphic) {
			f = f.For(concrete(f.Args))
		}
		for _, shaped := range []*tablefunc.Func{f, f.Packed(), f.Spread()} {
			if got := nameTableFunction(shaped).resolve(); got != shaped {
				t.Errorf("%s%v came back as %s%v", f.Name, f.Args, got.Name, got.Args)
			}
		}
	}
}
