package c

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/native"
)

// The C types that are not copied to and from cells as they are.
const (
	valueType = "sql_value"
	textType  = "char *"
	bytesType = "sql_bytes"
)

// mapping is how a kind of SQL type looks in C.
type mapping struct {
	// tag is its sql_kind.
	tag string
	// usual is the type to recommend, and plain has the canonical types that can hold it, besides sql_value.
	usual string
	plain []string
}

func mappingOf(t types.Type) mapping {
	named := func(tag, name string) mapping { return mapping{tag, name, []string{name}} }
	switch t.Kind {
	case types.KindBoolean:
		return mapping{"SQL_BOOLEAN", "bool", []string{"bool", "_Bool"}}
	case types.KindSmallInt:
		return mapping{"SQL_INTEGER", "int16_t", []string{"short"}}
	case types.KindInteger:
		return mapping{"SQL_INTEGER", "int32_t", []string{"int", "long"}}
	case types.KindBigInt:
		return mapping{"SQL_INTEGER", "int64_t", []string{"long long"}}
	case types.KindReal:
		return named("SQL_FLOAT", "float")
	case types.KindDouble:
		return named("SQL_FLOAT", "double")
	case types.KindBytea:
		return named("SQL_BYTES", bytesType)
	case types.KindDate:
		return named("SQL_DATE", "sql_date")
	case types.KindTime:
		return named("SQL_TIME", "sql_time")
	case types.KindTimestamp, types.KindTimestampTZ:
		return named("SQL_TIMESTAMP", "sql_timestamp")
	case types.KindInterval:
		return named("SQL_INTERVAL", "sql_interval")
	case types.KindArray:
		return named("SQL_ARRAY", valueType)
	case types.KindStruct:
		return named("SQL_STRUCT", valueType)
	case types.KindMap:
		return named("SQL_MAP", valueType)
	default:
		return mapping{"SQL_TEXT", "const char *", []string{textType}}
	}
}

var probeFlags = []string{"-fsyntax-only", "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=millrace_signature"}

// probe follows the body, and gives the handler's type a name that clang can be asked about.
func probe(handler string) string {
	return "typedef __typeof__(" + handler + ") millrace_signature;\n"
}

// node is a part of clang's syntax tree.
type node struct {
	Kind  string
	Type  struct{ QualType string }
	Inner []node
}

// bare looks through typedefs, qualifiers and the like, whose last child is what they stand for.
func (n node) bare() node {
	for len(n.Inner) > 0 && n.Kind != "PointerType" && !strings.HasPrefix(n.Kind, "Function") && !strings.HasSuffix(n.Kind, "ArrayType") {
		last := n.Inner[len(n.Inner)-1]
		if !strings.HasSuffix(last.Kind, "Type") {
			break
		}
		n = last
	}
	return n
}

func (n node) canonical() string {
	if n = n.bare(); n.Kind == "PointerType" && len(n.Inner) > 0 {
		return n.Inner[0].canonical() + " *"
	}
	return strings.TrimPrefix(n.Type.QualType, "struct ")
}

// signature is the type of the body's function.
type signature struct {
	result node
	params []node
}

func readSignature(dump, handler string) (signature, error) {
	var declaration node
	if err := json.NewDecoder(strings.NewReader(dump)).Decode(&declaration); err != nil {
		return signature{}, sqlerr.New(sqlerr.InvalidFunctionDefinition, "could not read the type of %s from the compiler: %w", handler, err)
	}
	function := declaration.bare()
	if !strings.HasPrefix(function.Kind, "Function") || len(function.Inner) == 0 {
		return signature{}, native.Undefined(handler)
	}
	return signature{result: function.Inner[0], params: function.Inner[1:]}, nil
}

func (s signature) check(def *guest.Definition, handler string) error {
	usual := make([]string, len(def.Args))
	for i, arg := range def.Args {
		usual[i] = mappingOf(arg.Type).usual
	}
	expected := fmt.Sprintf("%s %s(%s)", mappingOf(def.Result).usual, handler, cmp.Or(strings.Join(usual, ", "), "void"))
	if len(s.params) != len(def.Args) {
		return native.Mismatch(expected, "the number of parameters of %s is %d, but must be %d", handler, len(s.params), len(def.Args))
	}
	checkOne := func(what string, found node, t types.Type) error {
		m, canonical := mappingOf(t), found.canonical()
		if canonical == valueType || slices.Contains(m.plain, canonical) {
			return nil
		}
		err := native.Mismatch(expected, "%s of %s has the type %s, but %s needs %s", what, handler, found.Type.QualType, t, m.usual)
		if canonical == "long" {
			return err.WithDetail("In WebAssembly, long has 32 bits.")
		}
		return err
	}
	for i, arg := range def.Args {
		if err := checkOne(fmt.Sprint("parameter ", i+1), s.params[i], arg.Type); err != nil {
			return err
		}
	}
	return checkOne("the result", s.result, def.Result)
}
