package builtin

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func defineJSONPaths(r *registry) {
	json, names := types.JSONB, types.ArrayOf(types.Text)
	withNames := takes(json, names)
	r.def("#>", withNames, json, fn2(func(v, path string) (string, error) { return foundJSON(followPath(v, path)) }), "The value at a path of keys and indexes.")
	r.def("#>>", withNames, types.Text, fn2(func(v, path string) (string, error) { return foundJSONText(followPath(v, path)) }),
		"The value at a path of keys and indexes, as text.")
	r.def("?|", withNames, types.Boolean, pure2(func(v, names string) bool { return someName(v, names, true) }), "Whether ? holds for any of the texts.")
	r.def("?&", withNames, types.Boolean, pure2(func(v, names string) bool { return !someName(v, names, false) }), "Whether ? holds for all of the texts.")
	r.def("-", withNames, json, append2(func(dst []byte, v, names string) ([]byte, error) {
		return jsonb.DeleteNames(dst, v, func(name string) bool {
			for _, listed := range codec.Parts(names) {
				if !listed.Null && listed.Bytes == name {
					return true
				}
			}
			return false
		})
	}), "Removes several keys or strings.")
	r.def("#-", withNames, json, append2(func(dst []byte, v, path string) ([]byte, error) { return appendEdited(dst, v, path, jsonb.Delete, "") }),
		"Removes the value at a path.")
	editing := func(name string, usual, ifTrue, ifFalse jsonb.Edit, doc string) {
		r.def(name, takes(json, names, json), json,
			append3(func(dst []byte, v, path, value string) ([]byte, error) {
				return appendEdited(dst, v, path, usual, value)
			}), doc)
		r.def(name, takes(json, names, json, types.Boolean), json, append4(func(dst []byte, v, path, value string, flag bool) ([]byte, error) {
			if flag {
				return appendEdited(dst, v, path, ifTrue, value)
			}
			return appendEdited(dst, v, path, ifFalse, value)
		}), doc)
	}
	editing("jsonb_set", jsonb.ReplaceOrAdd, jsonb.ReplaceOrAdd, jsonb.Replace, "Replaces the value at a path, or adds it unless the last argument is false.")
	editing("jsonb_insert", jsonb.InsertBefore, jsonb.InsertAfter, jsonb.InsertBefore,
		"Adds a key, or an element before the one at a path, or after it if the last argument is true.")
	r.def("jsonb_strip_nulls", takes(json), json, rewriting(jsonb.AppendWithoutNulls), "Removes the keys whose value is null, at any depth.")
	r.def("jsonb_pretty", takes(json), types.Text, append1(func(dst []byte, v string) ([]byte, error) {
		if dst = jsonb.AppendIndented(dst, v, jsonb.MaxBytes); len(dst) > jsonb.MaxBytes {
			return nil, vector.ErrTooLarge
		}
		return dst, nil
	}), "Indented text.")

	definePathQuery(r, "json_value", types.Text, "The scalar at a path such as $.a.b[0], as text, or NULL. Text that is not JSON gives NULL.",
		func(v string, found bool) (string, error) {
			return foundJSONText(v, found && jsonb.KindOf(v) < jsonb.Array)
		})
	definePathQuery(r, "json_query", json, "The value at such a path, or NULL.", foundJSON)
	definePathQuery(r, "json_exists", types.Boolean, "Whether there is a value at such a path.", func(_ string, found bool) (bool, error) { return found, nil })
}

func followPath(v, path string) (_ string, found bool) {
	for _, step := range codec.Parts(path) {
		if v, found = jsonb.Step(v, step.Bytes); !found || step.Null {
			return "", false
		}
	}
	return v, true
}

// someName reports whether, for any of names that is not NULL, the ? operator gives want.
func someName(v, names string, want bool) bool {
	for _, name := range codec.Parts(names) {
		if !name.Null && jsonb.Has(v, name.Bytes) == want {
			return true
		}
	}
	return false
}

func appendEdited(dst []byte, v, path string, edit jsonb.Edit, value string) ([]byte, error) {
	var steps []string
	for i, step := range codec.Parts(path) {
		if steps = append(steps, step.Bytes); step.Null {
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", i+1)
		}
	}
	return jsonb.AppendEdited(dst, v, steps, edit, value)
}

func definePathQuery[R value](r *registry, name string, result types.Type, doc string, deliver func(v string, found bool) (R, error)) {
	for _, t := range takes(types.JSONB, types.Text) {
		r.def(name, takes(t, types.Text), result, compiling(jsonb.ParsePath, func(paths *memo[jsonb.Path]) body {
			var parsed scratch
			return fn2(func(v, source string) (none R, _ error) {
				path, err := paths.get(source)
				if err != nil {
					return none, err
				}
				if t == types.Text {
					if v, err = parsed.keep(jsonb.AppendParsed(parsed.dst(), v)); err != nil {
						return deliver("", false)
					}
				}
				return deliver(path.Find(v))
			})
		}), doc)
	}
}

// defineJSONSpellings gives other names to functions that have been defined already.
func defineJSONSpellings(r *registry) {
	alias := func(name, of string) {
		for _, f := range r.byName[of] {
			if same := r.def(name, f.Args, f.Result, f.body, "The same as `"+of+"`.").volatility(f.Volatility); f.Variadic {
				same.variadic()
			}
		}
	}
	alias("jsonb_exists", "?")
	alias("jsonb_exists_any", "?|")
	alias("jsonb_exists_all", "?&")
	for _, name := range strings.Fields("to_jsonb jsonb_build_array jsonb_build_object jsonb_typeof jsonb_array_length jsonb_extract_path jsonb_extract_path_text jsonb_strip_nulls") {
		alias(strings.Replace(name, "jsonb", "json", 1), name)
	}
}
