package pgcatalog

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/types"
)

// server is the one foreign server, which every source belongs to.
var server = entry{firstUserOID - 3, "source"}

// rows returns the rows of a table of schema.sql.
func (c *Catalog) rows(table string) (rows []row, _ error) {
	o := c.objects()
	switch table {
	case "pg_namespace":
		rows = each(namespaces, func(e entry) row { return row{"oid": e.oid, "nspname": e.name} })
	case "pg_class":
		rows = each(o.classes, classRow)
	case "pg_attribute", "pg_attrdef":
		return c.columnRows(table == "pg_attrdef")
	case "pg_index":
		rows = each(c.classes(indexKind), c.indexRow)
	case "pg_constraint":
		rows = each(c.classes(indexKind), func(k *class) row {
			return row{"oid": k.oid, "conname": k.name, "connamespace": publicOID, "conrelid": c.tableOf(k).oid, "conindid": k.oid, "conkey": keyNumbers(k)}
		})
	case "pg_type":
		rows = typeRows()
	case "pg_proc":
		rows = each(o.procedures, c.procedureRow)
	case "pg_language":
		rows = each(o.languages, func(e entry) row { return row{"oid": e.oid, "lanname": e.name, "lanispl": e.name != "sql"} })
	case "pg_description":
		described := slices.DeleteFunc(slices.Clone(o.procedures), func(p *procedure) bool { return p.Description == "" })
		rows = each(described, func(p *procedure) row {
			return row{"objoid": p.oid, "classoid": c.findClass(Schema, "pg_proc").oid, "description": p.Description}
		})
	case "pg_database":
		rows = []row{{"oid": databaseOID, "datname": "millrace"}}
	case "pg_tablespace":
		rows = []row{{"oid": tablespaceOID, "spcname": "pg_default"}}
	case "pg_roles":
		rows = each(c.roles(), func(e entry) row { return row{"oid": e.oid, "rolname": e.name, "rolsuper": c.isPrivileged(e.name)} })
	case "pg_user":
		rows = each(c.roles(), func(e entry) row {
			return row{"usesysid": e.oid, "usename": e.name, "usesuper": c.isPrivileged(e.name)}
		})
	case "pg_am":
		rows = []row{{"oid": btreeOID, "amname": "btree", "amtype": "i"}}
	case "pg_collation":
		rows = []row{{"oid": collationOID, "collname": "default"}}
	case "pg_foreign_table":
		rows = each(c.classes(foreignKind), func(k *class) row { return row{"ftrelid": k.oid, "ftserver": server.oid} })
	case "pg_foreign_server":
		rows = []row{{"oid": server.oid, "srvname": server.name}}
	case "pg_settings":
		rows = each(slices.Sorted(maps.Keys(c.Settings)), func(name string) row { return row{"name": name, "setting": c.Settings[name]} })
	case "pg_cursors":
		rows = each(c.Cursors, func(name string) row { return row{"name": name} })
	case "pg_tables":
		rows = each(c.classes(tableKind), func(k *class) row {
			return row{"schemaname": k.namespace.name, "tablename": k.name, "hasindexes": k.index != nil}
		})
	case "pg_views":
		rows = each(c.classes(viewKind), func(k *class) row {
			return row{"schemaname": k.namespace.name, "viewname": k.name, "definition": c.viewDefinition(k)}
		})
	case "pg_matviews":
		rows = each(c.classes(materializedKind), func(k *class) row {
			return row{"schemaname": k.namespace.name, "matviewname": k.name, "definition": c.viewDefinition(k)}
		})
	case "pg_indexes":
		rows = each(c.classes(indexKind), func(k *class) row {
			return row{"schemaname": k.namespace.name, "tablename": k.stored.Name, "indexname": k.name, "indexdef": indexDefinition(k, 0)}
		})
	}
	return rows, nil
}

func (c *Catalog) classes(kind string) []*class {
	return slices.DeleteFunc(slices.Clone(c.objects().classes), func(k *class) bool { return k.kind != kind })
}

// tableOf returns the table of an index.
func (c *Catalog) tableOf(index *class) *class {
	all := c.objects().classes
	return all[slices.IndexFunc(all, func(k *class) bool { return k.index == index })]
}

func classRow(k *class) row {
	return row{
		"oid": k.oid, "relname": k.name, "relnamespace": k.namespace.oid, "relkind": k.kind, "relhasindex": k.index != nil,
		"relnatts": len(k.fields), "relam": either(k.kind == indexKind, btreeOID, 0),
	}
}

// columnRows returns the rows of pg_attribute, or those of pg_attrdef.
func (c *Catalog) columnRows(defaults bool) (rows []row, _ error) {
	for _, k := range c.objects().classes {
		columns, err := c.columnsOf(k)
		if err != nil {
			return nil, err
		}
		for i, column := range columns {
			if !defaults {
				rows = append(rows, attributeRow(k, i+1, column))
			} else if column.Expression != "" {
				rows = append(rows, row{"oid": k.oid + int64(i), "adrelid": k.oid, "adnum": i + 1, "adbin": column.Expression})
			}
		}
	}
	return rows, nil
}

func attributeRow(k *class, number int, column Column) row {
	element, depth := column.Type.Innermost()
	size := int(pgoid.Size(column.Type))
	return row{
		"attrelid": k.oid, "attname": column.Name, "attnum": number, "atttypid": typeOID(column.Type), "attlen": size,
		"atttypmod": int(pgoid.Modifier(column.Type)), "attndims": depth, "attstorage": either(size < 0, "x", "p"),
		"attnotnull": column.NotNull, "atthasdef": column.Expression != "", "attgenerated": either(column.Computed, "s", ""),
		"attcollation": collationOf(element),
	}
}

func typeOID(t types.Type) int64 { return int64(pgoid.Of(t)) }

func collationOf(t types.Type) any { return either(t.Kind == types.KindText, collationOID, 0) }

func keyNumbers(index *class) []any {
	return each(index.stored.Rows.Key, func(i int) any { return i + 1 })
}

func (c *Catalog) indexRow(k *class) row {
	key := keyNumbers(k)
	return row{
		"indexrelid": k.oid, "indrelid": c.tableOf(k).oid, "indnatts": len(key), "indnkeyatts": len(key),
		"indkey": key, "indoption": slices.Repeat([]any{0}, len(key)),
	}
}

var categories = map[types.Category]string{
	types.CategoryBoolean: "B", types.CategoryNumber: "N", types.CategoryString: "S",
	types.CategoryDatetime: "D", types.CategoryTimespan: "T", types.CategoryOther: "U",
}

var pseudoTypes = []entry{{pgoid.Record, "record"}, {pgoid.Void, "void"}}

func typeRows() []row {
	rows := each(pseudoTypes, func(e entry) row { return row{"oid": e.oid, "typname": e.name, "typtype": "p", "typcategory": "P"} })
	for _, e := range pgoid.Entries {
		oid, array, collation := int64(e.OID), int64(e.ArrayOID), collationOf(e.Type)
		rows = append(rows,
			row{"oid": oid, "typname": e.Name, "typlen": int(e.Size), "typcategory": categories[e.Type.Category()], "typarray": array, "typcollation": collation},
			row{"oid": array, "typname": "_" + e.Name, "typcategory": "A", "typelem": oid, "typinput": arrayInputOID, "typcollation": collation})
	}
	return rows
}

var volatilities = [...]string{builtin.Immutable: "i", builtin.Stable: "s", builtin.Volatile: "v"}

func (c *Catalog) procedureRow(p *procedure) row {
	r := row{
		"oid": p.oid, "proname": p.Name, "pronamespace": publicOID, "prolang": p.language, "prorettype": typeOID(p.Result),
		"prokind": either(p.Kind == expr.AggregateFunction, "a", "f"), "proretset": p.Kind == expr.TableFunction,
		"proisstrict": p.Strict, "provolatile": volatilities[p.Volatility], "pronargs": len(p.Args), "pronargdefaults": len(p.Defaults),
		"proargtypes": strings.Join(each(p.Args, func(f types.Field) string { return strconv.FormatInt(typeOID(f.Type), 10) }), " "),
		"prosrc":      when(c.Privileged, p.Body),
	}
	all := slices.Concat(p.Args, p.Columns)
	if slices.ContainsFunc(all, func(f types.Field) bool { return f.Name != "" }) {
		r["proargnames"] = each(all, func(f types.Field) any { return f.Name })
	}
	if len(p.Columns) > 0 {
		output := either(p.Kind == expr.TableFunction, "t", "o")
		r["proallargtypes"] = each(all, func(f types.Field) any { return typeOID(f.Type) })
		r["proargmodes"] = slices.Concat(slices.Repeat([]any{"i"}, len(p.Args)), slices.Repeat([]any{output}, len(p.Columns)))
	}
	if p.Void {
		r["prorettype"] = pgoid.Void
	} else if len(p.Columns) > 1 {
		r["prorettype"] = pgoid.Record
	}
	return r
}
