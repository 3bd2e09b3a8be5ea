package icebergsource

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/parquet"
	"github.com/millrace-sql/millrace/storage/lake/columns"
)

// noField is the ID of a column that is not read, and so is NULL.
const noField = -1

// column is a field of the table, and the name and type that it is read as.
type column struct {
	types.Field
	id int
}

// binding ties the declared columns to fields, by their IDs, so that it outlasts renames.
type binding struct {
	// declared are all the columns, wanted those of the request, and deleted the same with only the key read.
	declared, wanted, deleted []column
	// partNames has the declared names of the fields of structs, and declaredStructs the IDs of those structs.
	partNames       map[int]string
	declaredStructs map[int]bool
}

// binder finds the fields that names mean.
type binder struct {
	*binding
	// base is the schema that the query began with.
	base *iceberg.Schema
	// schemas are searched in order.
	schemas []*iceberg.Schema
}

// bind takes a name for the field that had it when the columns were inferred; or else in base, before it, or after it.
func (s *source) bind(meta table.Metadata, base *iceberg.Schema, wanted []int) (*binding, error) {
	b := binder{binding: &binding{partNames: map[int]string{}, declaredStructs: map[int]bool{}}, base: base}
	all := slices.SortedFunc(slices.Values(meta.Schemas()), func(x, y *iceberg.Schema) int { return cmp.Compare(x.ID, y.ID) })
	slices.Reverse(all[:slices.IndexFunc(all, func(x *iceberg.Schema) bool { return x.ID == base.ID })+1])
	if b.schemas = all; s.inferredFrom != "" {
		if inferred := taggedSchema(meta, s.inferredFrom); inferred != nil {
			b.schemas = slices.Insert(all, 0, inferred)
		}
	}
	topLevel := make([][]iceberg.NestedField, len(b.schemas))
	for i, schema := range b.schemas {
		topLevel[i] = schema.Fields()
	}
	for i, declared := range s.columns {
		field, wasDropped := b.find(declared.Name, topLevel)
		switch isWanted := slices.Contains(wanted, i); {
		case field.ID == noField && !wasDropped:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "Iceberg table %s has no column %q", s.ref.Name(), declared.Name).WithHint("%s", listFields("columns", base.Fields()))
		case field.ID == noField && isWanted:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q has been dropped from Iceberg table %s", declared.Name, s.ref.Name()).WithHint("%s", listFields("columns", base.Fields()))
		case isWanted:
			if _, err := columns.SQLType(field.Type); err != nil {
				return nil, sqlerr.From(err).Within("column %q", declared.Name)
			}
			if err := b.bindParts(declared.Type, field); err != nil {
				return nil, err
			}
		}
		b.declared = append(b.declared, column{declared, field.ID})
	}
	for _, i := range wanted {
		c := b.declared[i]
		if b.wanted = append(b.wanted, c); !slices.Contains(s.key, i) {
			c.id = noField
		}
		b.deleted = append(b.deleted, c)
	}
	return b.binding, nil
}

func listFields(what string, fields []iceberg.NestedField) string {
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return "Its " + what + " are: " + strings.Join(names, ", ") + "."
}

// find returns the field with a name, given the fields that each schema has in its place. It passes over those that were dropped before base.
func (b binder) find(name string, candidates [][]iceberg.NestedField) (_ iceberg.NestedField, wasDropped bool) {
	for i, fields := range candidates {
		if at := columns.FindField(fields, name); at >= 0 {
			if _, isInBase := b.base.FindFieldByID(fields[at].ID); isInBase || b.schemas[i].ID > b.base.ID {
				return fields[at], false
			}
			wasDropped = true
		}
	}
	return iceberg.NestedField{ID: noField}, wasDropped
}

// bindParts binds the fields of the structs within a declared type. As in a Parquet file, one that the table lacks is NULL.
func (b binder) bindParts(declared types.Type, field iceberg.NestedField) error {
	nested, ok := field.Type.(iceberg.NestedType)
	if !ok || !declared.IsNested() {
		return nil
	}
	_, isStruct := nested.(*iceberg.StructType)
	if !isStruct || declared.Kind != types.KindStruct {
		for i, part := range nested.Fields() {
			if err := b.bindParts(declared.Part(i%len(declared.Fields())), part); err != nil {
				return err
			}
		}
		return nil
	}
	b.declaredStructs[field.ID] = true
	candidates := make([][]iceberg.NestedField, len(b.schemas))
	for i, schema := range b.schemas {
		version, _ := schema.FindTypeByID(field.ID)
		if version, ok := version.(*iceberg.StructType); ok {
			candidates[i] = version.Fields()
		}
	}
	hasSome := false
	for _, declaredPart := range declared.Fields() {
		part, wasDropped := b.find(declaredPart.Name, candidates)
		hasSome = hasSome || wasDropped || part.ID != noField
		if part.InitialDefault != nil {
			return sqlerr.Unsupported(sqlerr.Pos{}, "the default value of the nested field "+strconv.Quote(part.Name))
		}
		if part.ID != noField {
			b.partNames[part.ID] = declaredPart.Name
		}
		if err := b.bindParts(declaredPart.Type, part); err != nil {
			return err
		}
	}
	if !hasSome {
		return sqlerr.New(sqlerr.DatatypeMismatch, "%q has none of the fields of %s in the table", field.Name, declared).WithHint("%s", listFields("fields", nested.Fields()))
	}
	return nil
}

// fieldsOf returns every field that a table has ever had, nested ones too, each as it was last.
func fieldsOf(meta table.Metadata) map[int]iceberg.NestedField {
	fields := map[int]iceberg.NestedField{}
	var add func([]iceberg.NestedField)
	add = func(list []iceberg.NestedField) {
		for _, field := range list {
			fields[field.ID] = field
			if nested, ok := field.Type.(iceberg.NestedType); ok {
				add(nested.Fields())
			}
		}
	}
	for _, schema := range meta.Schemas() {
		add(schema.Fields())
	}
	add(meta.CurrentSchema().Fields())
	return fields
}

// nameOfID is the name of a file's column, and of a field that no declared one may match.
func nameOfID(id int) string { return "\uFFFD" + strconv.Itoa(id) }

// naming names the parts of the field parent, or for noField the columns. Mapping has the IDs for a file that lacks them.
func (v *version) naming(parent int, mapping []iceberg.MappedField) parquet.Naming {
	return func(name string, id int) parquet.Named {
		var inner []iceberg.MappedField
		if id < 0 {
			if at := slices.IndexFunc(mapping, func(m iceberg.MappedField) bool { return slices.Contains(m.Names, name) }); at >= 0 {
				id, inner = mapping[at].ID(), mapping[at].Fields
			}
		}
		field, isKnown := v.fields[id]
		named := parquet.Named{Name: cmp.Or(v.partNames[id], field.Name, name), Parts: v.naming(id, inner)}
		if parent == noField || v.declaredStructs[parent] && v.partNames[id] == "" {
			named.Name = nameOfID(id)
		}
		if _, isNested := field.Type.(iceberg.NestedType); isKnown && !isNested {
			t, _ := columns.SQLType(field.Type) // a field that has none is not read
			named.Kind = t.Kind
		}
		return named
	}
}
