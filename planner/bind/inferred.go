package bind

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
)

// defaultSampleBytes covers a small file whole, and delays a large one by some milliseconds.
const defaultSampleBytes = 2 << 20

// inferenceOptions are those that only an inferred source has.
type inferenceOptions struct {
	sampleBytes int64
	stated      []types.Field
	ignoresNew  bool
}

func readInferenceOptions(set *options.Set) inferenceOptions {
	return inferenceOptions{
		sampleBytes: options.Get(set, "sample_size", defaultSampleBytes, parseSampleSize),
		stated:      options.Get(set, "types", nil, parseTypes),
		ignoresNew:  set.Choice("on_new_column", "fail", "fail", "ignore") == "ignore",
	}
}

func parseSampleSize(text string) (int64, error) {
	if strings.EqualFold(text, "all") {
		return math.MaxInt64, nil
	}
	// A bare number would be taken for a count of rows.
	size, err := options.ParseSize(text)
	if err != nil || size == 0 || strings.Trim(text, "0123456789 ") == "" {
		return 0, errors.New("expected a size, such as '100MB', or 'all'")
	}
	return int64(min(size, math.MaxInt64)), nil
}

func parseTypes(text string) (fields []types.Field, err error) {
	defs, err := parser.ParseColumnTypes(text)
	if err != nil {
		return nil, errors.New(`expected names and types, such as 'zip TEXT, "Unit price" NUMERIC'`)
	}
	for _, def := range defs {
		t, err := Type(def.Type)
		if err != nil {
			return nil, errors.New(sqlerr.From(err).Message)
		}
		fields = append(fields, types.Field{Name: def.Name, Type: t})
	}
	return fields, nil
}

// infer samples the input of a source that declares none of the columns that it reads. It returns nil for any other.
func (b *Binder) infer(create *ast.CreateSource, record *catalog.Relation) *catalog.Inferred {
	if slices.ContainsFunc(withDefaultColumns(create, record).Columns, func(c ast.ColumnDef) bool { return c.Computed == nil }) {
		return nil
	}
	set := OptionsAt(create.Options, record)
	asked := readInferenceOptions(set)
	definition := b.connectorDefinition(record.Name, set)
	definition.Keyed = len(create.PrimaryKey) > 0
	source, err := openSource(&plan.Scan{}, definition, connectorOf(connectors, catalog.KindSource, create.Name, create.Options, set))
	check(create.Name, set.Invalid())
	check(create.Name, err)
	inferrer, ok := source.(connector.Inferrer)
	if !ok {
		unsupported(create.Name, "a source of this kind without declared columns")
	}
	found, err := inferrer.Infer(b.Builtins.Context, asked.sampleBytes)
	check(create.Name, err)

	inferred := &catalog.Inferred{Columns: slices.Clone(found.Columns), Options: found.Options}
	names := namesOf(found.Columns)
	for _, stated := range asked.stated {
		i := indexOfName(names, stated.Name)
		if i < 0 {
			at := create.Options[slices.IndexFunc(create.Options, func(o ast.Option) bool { return o.Name == "types" })]
			err := errorAt(at, sqlerr.UndefinedColumn, "option \"types\" names column %q, which the sample of the input lacks", stated.Name)
			panic(spelling.Suggest(err.WithHint(lateColumnHint), stated.Name, names))
		}
		inferred.Columns[i].Type, inferred.Stated = stated.Type, append(inferred.Stated, names[i])
	}
	return inferred
}

const lateColumnHint = "DESCRIBE lists the columns that were inferred. For one that first appears late in the input, set the option sample_size = 'all'."

// requireColumns refuses to store a definition whose columns are not known yet.
func requireColumns(at ast.Node, source *catalog.Relation) {
	if source.Inferred != nil && len(source.Inferred.Columns) == 0 {
		panic(errorAt(at, sqlerr.InvalidObjectDefinition, "cannot infer the columns of %s, because it has no rows yet", source).
			WithHint("Declare them, as in CREATE SOURCE name (id BIGINT, ...) WITH (...)."))
	}
}

// withInferredColumns declares the inferred columns before those that create lists.
func withInferredColumns(create *ast.CreateSource, inferred *catalog.Inferred) *ast.CreateSource {
	full, at := *create, create.Name.Place
	full.Columns = nil
	for _, c := range inferred.Columns {
		full.Columns = append(full.Columns, ast.ColumnDef{Place: at, Name: c.Name, Inferred: &c.Type})
	}
	full.Columns = append(full.Columns, create.Columns...)
	return &full
}

// tellInferred adds what was inferred of a source, if anything, to its options.
func tellInferred(set *options.Set, scan *plan.Scan, inferred *catalog.Inferred) {
	if inferred == nil {
		return
	}
	told := &options.Inferred{Guessed: map[string]bool{}, Shown: func() options.Shown { return scan.Shown }}
	if readInferenceOptions(set).ignoresNew {
		told.Shown = func() options.Shown { return options.NamedValues }
	}
	for _, c := range inferred.Columns {
		told.Guessed[c.Name] = !slices.Contains(inferred.Stated, c.Name)
	}
	set.SetInferred(told, inferred.Options)
}

// noteShown tells the inferred sources that value reads how much of them a select list passes on.
func (b *Binder) noteShown(value expr.Expr, shown options.Shown) {
	if len(b.inferredScans) == 0 {
		return
	}
	read := expr.ColumnSet{}
	read.Add(value)
	for id := range read {
		if scan := b.inferredScans[id]; scan != nil {
			scan.Shown = max(scan.Shown, shown)
		}
	}
}

// noteInferred prepares the columns of a source's scan for noteShown.
func (b *Binder) noteInferred(scan *plan.Scan, columns []named) {
	for _, c := range columns {
		if c.anyCase {
			b.inferredScans[c.column.ID] = scan
		}
	}
}
