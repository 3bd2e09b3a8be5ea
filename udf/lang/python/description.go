package python

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
)

// kinds gives each kind of type the number by which a pack knows it.
var kinds = []types.Kind{
	types.KindBoolean, types.KindSmallInt, types.KindInteger, types.KindBigInt, types.KindReal, types.KindDouble,
	types.KindDate, types.KindTime, types.KindTimestamp, types.KindTimestampTZ, types.KindInterval,
	types.KindNumeric, types.KindText, types.KindBytea, types.KindJSONB, types.KindArray, types.KindStruct, types.KindMap,
}

// description tells a pack of a function, as JSON.
type description struct {
	Name     string `json:"name"`
	Handler  string `json:"handler"`
	Kind     string `json:"kind"`
	Body     string `json:"body"`
	Dedented string `json:"dedented"`
	// Arguments is a struct, and so is the Result of a table function.
	Arguments typeDescription `json:"arguments"`
	Result    typeDescription `json:"result"`
}

type typeDescription struct {
	Kind int    `json:"kind"`
	Name string `json:"name"`
	// Fields has the name of each of Parts.
	Fields []string          `json:"fields"`
	Parts  []typeDescription `json:"parts"`
}

func describe(def *guest.Definition) description {
	d := description{
		Name: def.Name, Handler: def.Handler, Kind: def.Kind.String(), Body: def.Body, Dedented: guest.Dedent(def.Body),
		Arguments: describeParts(types.KindStruct, "record", def.Args),
	}
	switch {
	case def.Kind != expr.TableFunction:
		d.Result = describeType(def.Result)
	case def.Columns == nil:
		d.Result = describeParts(types.KindStruct, "record", []types.Field{{Type: def.Result}})
	default:
		d.Result = describeParts(types.KindStruct, "record", def.Columns)
	}
	return d
}

func describeType(t types.Type) typeDescription { return describeParts(t.Kind, t.String(), t.Fields()) }

func describeParts(kind types.Kind, name string, parts []types.Field) typeDescription {
	d := typeDescription{Kind: slices.Index(kinds, kind), Name: name, Fields: []string{}, Parts: []typeDescription{}}
	for _, part := range parts {
		d.Fields, d.Parts = append(d.Fields, part.Name), append(d.Parts, describeType(part.Type))
	}
	return d
}
