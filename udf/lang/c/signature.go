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
	valueType        = "sql_value"
	textType         = "char *"
	unsignedTextType = "unsigned char *"
	bytesType        = "sql_bytes"
)

// mapping is how a kind of SQL type looks in C.
type mapping struct {
	// tag is its sql_kind.
	tag string
	// usual is the type to recommend, and that of a cell.
	usual string
	// params and results have the canonical types that can stand for it, besides sql_value.
	params, results []string
}

// integers are in order of size. A parameter has at least the size of its SQL type, and a result has any.
var integers = []string{
	"char", "signed char", "unsigned char", "short", "unsigned short",
	"int", "unsigned int", "long", "unsigned long", "long long", "unsigned long long",
}

func mappingOf(t types.Type) mapping {
	anyOf := func(tag, usual string, names ...string) mapping { return mapping{tag, usual, names, names} }
	named := func(tag, name string) mapping { return anyOf(tag, name, name) }
	integer := func(usual, least string) mapping {
		return mapping{"SQL_INTEGER", usual, integers[slices.Index(integers, least):], integers}
	}
	floats := []string{"float", "double"}
	switch t.Kind {
	case types.KindBoolean:
		return anyOf("SQL_BOOLEAN", "bool", "bool", "_Bool", "int")
	case types.KindSmallInt:
		return integer("int16_t", "short")
	case types.KindInteger:
		return integer("int32_t", "int")
	case types.KindBigInt:
		return integer("int64_t", "long long")
	case types.KindReal:
		return mapping{"SQL_FLOAT", "float", floats, floats}
	case types.KindDouble:
		return mapping{"SQL_FLOAT", "double", floats[1:], floats}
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
		return anyOf("SQL_TEXT", "const char *", textType, unsignedTextType)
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
	checkOne := func(what string, found node, t types.Type, allowed []string) error {
		m, canonical := mappingOf(t), found.canonical()
		// Whoever writes long for a BIGINT counts on 64 bits, and would get wrapped results.
		shortLong := t.Kind == types.KindBigInt && strings.HasSuffix(found.Type.QualType, "long") && !strings.HasSuffix(canonical, "long long")
		if canonical == valueType || slices.Contains(allowed, canonical) && !shortLong {
			return nil
		}
		err := native.Mismatch(expected, "%s of %s has the type %s, but %s needs %s", what, handler, found.Type.QualType, t, m.usual)
		if shortLong {
			return err.WithDetail("In WebAssembly, long has 32 bits.")
		}
		return err
	}
	for i, arg := range def.Args {
		if err := checkOne(fmt.Sprint("parameter ", i+1), s.params[i], arg.Type, mappingOf(arg.Type).params); err != nil {
			return err
		}
	}
	return checkOne("the result", s.result, def.Result, mappingOf(def.Result).results)
}
