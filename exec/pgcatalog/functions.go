package pgcatalog

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// call is one call of a function. Its first argument, if it has any, is not NULL.
type call struct {
	*Catalog
	env  *builtin.Env
	args []types.Datum
}

func (c call) oid() int64   { return c.args[0].Int() }
func (c call) text() string { return c.args[0].Bytes }

// optional returns an integer argument, or fallback if it is NULL or left out.
func (c call) optional(i int, fallback int64) int64 {
	if i >= len(c.args) || c.args[i].Null {
		return fallback
	}
	return c.args[i].Int()
}

// function is the overloads of a name.
type function struct {
	overloads []overload
	// isSet says that each result is an array that holds the rows of a table function.
	isSet, isVolatile bool
}

type overload struct {
	args   []types.Type
	result types.Type
	// compute returns a value as datum takes it, or an error.
	compute func(call) any
}

type functionTable map[string]*function

// def adds an overload for each list of arguments.
func (t functionTable) def(name string, result types.Type, compute func(call) any, lists ...[]types.Type) *function {
	if t[name] == nil {
		t[name] = &function{}
	}
	for _, args := range lists {
		t[name].overloads = append(t[name].overloads, overload{args, result, compute})
	}
	return t[name]
}

func takes(args ...types.Type) []types.Type { return args }

var (
	oidType, textType = types.BigInt, types.Text
	anOID, aName      = takes(oidType), takes(textType)
	// prettily is anOID with the flag that asks PostgreSQL to indent.
	prettily = takes(oidType, types.Boolean)
)

var functions = sync.OnceValue(func() functionTable {
	t := functionTable{}
	t.defineReferences()
	t.defineDefinitions()
	t.defineProperties()
	t.definePrivileges()
	t.defineSession()
	t.defineSets()
	return t
})

// HasFunction reports whether pg_catalog has a function of the given name, apart from the built-ins.
func HasFunction(name string) bool { return functions()[name] != nil }

// Function returns the overloads of a name that HasFunction knows. If isSet, each gives its rows as an array.
func (c *Catalog) Function(name string) (overloads []*builtin.Func, isSet bool) {
	f := functions()[name]
	// Equal calls need the same overload, for GROUP BY to know them.
	if c.overloads[name] == nil {
		c.overloads[name] = each(f.overloads, func(o overload) *builtin.Func {
			made := builtin.Transient(name, o.args, o.result, func(env *builtin.Env, args []types.Datum) (types.Datum, error) {
				if len(args) > 0 && args[0].Null {
					return types.Null, nil
				}
				value := o.compute(call{c, env, args})
				if err, failed := value.(error); failed {
					return types.Null, err
				}
				return datum(o.result, value), nil
			})
			if f.isVolatile {
				made.Volatility = builtin.Volatile
			}
			return made
		})
	}
	return c.overloads[name], f.isSet
}

func always(value any) func(call) any { return func(call) any { return value } }

// ofClass and ofProcedure make a function of an OID, which is NULL if no such object has it.
func ofClass(get func(call, *class) any) func(call) any {
	return func(c call) any {
		if k := c.classOf(c.oid()); k != nil {
			return get(c, k)
		}
		return nil
	}
}

func ofProcedure(get func(call, *procedure) any) func(call) any {
	return func(c call) any {
		if p := c.procedureOf(c.oid()); p != nil {
			return get(c, p)
		}
		return nil
	}
}

func ofIndex(get func(call, *class) any) func(call) any {
	return ofClass(func(c call, k *class) any {
		if k.kind != indexKind {
			return nil
		}
		return get(c, k)
	})
}

// defineReferences defines what the binder makes of a cast to regclass or its kin, and of one from it to text.
func (t functionTable) defineReferences() {
	for name, r := range references() {
		t.def(name, oidType, func(c call) any { return c.oid() }, anOID)
		t.def(name, oidType, func(c call) any {
			oid, err := r.resolve(c.Catalog, c.text())
			return either(err == nil, oid, err)
		}, aName)
		t.def("to_"+name, oidType, func(c call) any {
			oid, err := r.resolve(c.Catalog, c.text())
			return when(err == nil, oid)
		}, aName)
		t.def(name+"out", textType, func(c call) any { return r.show(c.Catalog, c.oid()) }, anOID)
	}
}

// byName lets a function of a relation's OID take its name, as a regclass argument does.
func byName(compute func(call) any) func(call) any {
	regclass := references()["regclass"]
	return func(c call) any {
		oid, err := regclass.resolve(c.Catalog, c.text())
		if err != nil {
			return err
		}
		c.args = slices.Concat([]types.Datum{types.NewInt(oid)}, c.args[1:])
		return compute(c)
	}
}

func (t functionTable) defineDefinitions() {
	t.def("format_type", textType, func(c call) any {
		name, ok := formatType(c.oid(), c.optional(1, -1))
		return either(ok, name, "???")
	}, takes(oidType, types.Integer))
	// An expression is kept as its text.
	t.def("pg_get_expr", textType, func(c call) any { return c.text() }, takes(textType, oidType), takes(textType, oidType, types.Boolean))

	view := ofClass(func(c call, k *class) any { return c.viewDefinition(k) })
	t.def("pg_get_viewdef", textType, view, anOID, prettily, takes(oidType, types.Integer))
	t.def("pg_get_viewdef", textType, byName(view), aName, takes(textType, types.Boolean))
	t.def("pg_get_indexdef", textType, ofIndex(func(c call, k *class) any { return indexDefinition(k, c.optional(1, 0)) }),
		anOID, takes(oidType, types.Integer, types.Boolean))
	t.def("pg_get_constraintdef", textType, ofIndex(func(_ call, k *class) any {
		return "PRIMARY KEY (" + strings.Join(keyNames(k), ", ") + ")"
	}), anOID, prettily)

	t.def("pg_get_functiondef", textType, ofProcedure(func(c call, p *procedure) any { return when(c.Privileged, p.Definition+"\n") }), anOID)
	t.def("pg_get_function_result", textType, ofProcedure(func(c call, p *procedure) any { return c.Result(p.Function) }), anOID)
	t.def("pg_get_function_arguments", textType, ofProcedure(func(c call, p *procedure) any { return c.Arguments(p.Function) }), anOID)
	t.def("pg_get_function_identity_arguments", textType, ofProcedure(func(c call, p *procedure) any {
		return c.Arguments(&catalog.Function{FunctionSpec: catalog.FunctionSpec{Args: p.Args}})
	}), anOID)

	// No OID is that of such an object.
	for _, name := range []string{
		"pg_get_function_sqlbody", "pg_get_partkeydef", "pg_get_ruledef", "pg_get_triggerdef", "pg_get_statisticsobjdef_columns",
	} {
		t.def(name, textType, always(nil), anOID, prettily)
	}
	t.def("pg_get_serial_sequence", textType, always(nil), takes(textType, textType))
}

func (t functionTable) defineProperties() {
	t.def("pg_table_is_visible", types.Boolean, ofClass(func(c call, k *class) any { return c.isVisible(k) }), anOID)
	t.def("pg_function_is_visible", types.Boolean, ofProcedure(func(call, *procedure) any { return true }), anOID)
	t.def("pg_type_is_visible", types.Boolean, func(c call) any {
		_, ok := formatType(c.oid(), -1)
		return when(ok, true)
	}, anOID)
	t.def("pg_relation_is_publishable", types.Boolean, always(false), anOID)
	t.def("pg_get_userbyid", textType, func(c call) any { return references()["regrole"].show(c.Catalog, c.oid()) }, anOID)
	t.def("pg_encoding_to_char", textType, func(c call) any { return either(c.oid() == utf8Encoding, "UTF8", "") }, takes(types.Integer))

	// Only functions have descriptions.
	t.def("obj_description", textType, ofProcedure(func(_ call, p *procedure) any { return when(p.Description != "", p.Description) }),
		anOID, takes(oidType, textType))
	t.def("col_description", textType, always(nil), takes(oidType, types.Integer))
	t.def("shobj_description", textType, always(nil), takes(oidType, textType))

	// All relations share one store, in which the size of each is not known.
	for _, name := range []string{"pg_table_size", "pg_relation_size", "pg_total_relation_size", "pg_indexes_size", "pg_database_size"} {
		t.def(name, types.BigInt, always(nil), anOID, aName)
	}
	t.def("pg_size_pretty", textType, func(c call) any { return PrettySize(c.args[0].Int()) }, takes(types.BigInt))
}

// utf8Encoding is the number of UTF-8 in pg_database.encoding.
const utf8Encoding = 6

// definePrivileges defines has_table_privilege([user,] object, privileges) and its kin. Rights do not vary by object.
func (t functionTable) definePrivileges() {
	userOf := func(c call) string {
		if len(c.args) == 3 {
			return c.text()
		}
		return c.User
	}
	holds := func(c call) any {
		user := userOf(c)
		asked := strings.Split(strings.ToLower(c.args[len(c.args)-1].Bytes), ",")
		return c.isPrivileged(user) || slices.ContainsFunc(asked, func(privilege string) bool {
			return slices.Contains([]string{"select", "usage", "connect", "execute"}, strings.TrimSpace(privilege))
		})
	}
	for _, object := range []string{"table", "any_column", "schema", "database", "function"} {
		t.def("has_"+object+"_privilege", types.Boolean, holds, takes(types.Unknown, textType), takes(textType, types.Unknown, textType))
	}
	t.def("pg_has_role", types.Boolean, func(c call) any {
		user, role := userOf(c), c.args[len(c.args)-2]
		own, exists := named(c.roles(), user)
		return c.isPrivileged(user) || exists && (role.Bytes == user || role.Int() == own)
	}, takes(textType, textType), takes(oidType, textType), takes(textType, textType, textType), takes(textType, oidType, textType))
}

func (t functionTable) defineSession() {
	t.def("current_schemas", types.ArrayOf(textType), func(c call) any {
		return either(c.args[0].Bool(), []any{Schema, publicNamespace.name}, []any{publicNamespace.name})
	}, takes(types.Boolean))
	t.def("current_setting", textType, func(c call) any {
		for name, value := range c.Settings {
			if strings.EqualFold(name, c.text()) {
				return value
			}
		}
		missingOK := len(c.args) == 2 && c.args[1].Bool()
		return when(!missingOK, sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", c.text()))
	}, aName, takes(textType, types.Boolean))
	t.def("pg_is_in_recovery", types.Boolean, always(false), nil)
	t.def("pg_my_temp_schema", oidType, always(0), nil)
	t.def("pg_sleep", textType, func(c call) any {
		const longest = 1e9 // seconds, which a Duration holds
		if err := wait.Sleep(c.env.Context, time.Duration(min(c.args[0].Float(), longest)*float64(time.Second))); err != nil {
			return err
		}
		return ""
	}, takes(types.Double)).isVolatile = true
}

func (t functionTable) defineSets() {
	rowsOf := func(fields ...types.Field) types.Type { return types.ArrayOf(types.StructOf(fields)) }
	text := func(name string) types.Field { return types.Field{Name: name, Type: textType} }
	eachElement := func(convert func(i int, element types.Datum) []any) func(call) any {
		return func(c call) any {
			var rows []any
			for i, element := range codec.Parts(c.args[0].Bytes) {
				rows = append(rows, convert(i, element))
			}
			return rows
		}
	}
	for _, element := range takes(types.SmallInt, types.Integer, oidType, textType) {
		t.def("_pg_expandarray", rowsOf(types.Field{Name: "x", Type: element}, types.Field{Name: "n", Type: types.Integer}),
			eachElement(func(i int, x types.Datum) []any { return []any{x, i + 1} }), takes(types.ArrayOf(element))).isSet = true
	}
	t.def("pg_options_to_table", rowsOf(text("option_name"), text("option_value")), eachElement(func(_ int, option types.Datum) []any {
		name, value, hasValue := strings.Cut(option.Bytes, "=")
		return []any{name, when(hasValue, value)}
	}), takes(types.ArrayOf(textType))).isSet = true
	t.def("pg_get_keywords", rowsOf(text("word"), text("catcode")), func(call) any {
		return each(lexer.Keywords(), func(word string) any {
			switch token := (lexer.Token{Kind: lexer.Word, Text: word}); {
			case token.IsName():
				return []any{word, "C"}
			case token.IsFunctionName():
				return []any{word, "T"}
			}
			return []any{word, "R"}
		})
	}, nil).isSet = true
}
