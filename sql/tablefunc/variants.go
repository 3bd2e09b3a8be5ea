package tablefunc

import (
	"sync"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Step is a way of making one function of another.
type Step uint8

// The steps, which are those of Packed, Spread, Replay and OfArray.
const (
	Pack Step = iota
	Spread
	Replay
	FromArray
)

// Apply takes the step from f.
func (s Step) Apply(f *Func) *Func {
	return [...]func(*Func) *Func{Pack: (*Func).Packed, Spread: (*Func).Spread, Replay: (*Func).Replay, FromArray: OfArray}[s](f)
}

// variants holds the functions that derive from others, so that equal calls have the same pointer.
var variants sync.Map

func (f *Func) variant(name string, change func(*Func)) *Func {
	type key struct {
		of   *Func
		name string
	}
	changed := *f
	change(&changed)
	if f.User != nil || f.transient {
		return &changed // it lasts no longer than its query
	}
	known, _ := variants.LoadOrStore(key{f, name}, &changed)
	return known.(*Func)
}

// For returns a polymorphic f for the types that its parameters have in a call.
func (f *Func) For(params []types.Type) *Func {
	return f.variant("("+types.Join(params)+")", func(v *Func) {
		if v.Args = params; f.instance != nil {
			f.instance(v)
		}
	})
}

// Packed returns f as it is in a select list, where several columns make one struct.
func (f *Func) Packed() *Func {
	if len(f.Columns) == 1 {
		return f
	}
	return f.variant("packed", func(v *Func) {
		t := types.StructOf(f.Columns)
		v.From, v.Step = f, Pack
		v.Columns = []types.Field{{Name: f.Name, Type: t}}
		v.New = func() Generator {
			return &packing{Generator: f.New(), t: t, fields: make([]types.Datum, len(f.Columns))}
		}
	})
}

type packing struct {
	Generator
	t      types.Type
	fields []types.Datum
	bytes  []byte
}

func (p *packing) Next(row []types.Datum) (bool, error) {
	more, err := p.Generator.Next(p.fields)
	if more {
		p.bytes = codec.AppendParts(p.bytes[:0], p.t, p.fields)
		row[0] = types.NewString(vector.View(p.bytes))
	}
	return more, err
}

// Spread returns f as it is in FROM, where the fields of a lone struct are columns.
func (f *Func) Spread() *Func {
	if len(f.Columns) != 1 || f.Columns[0].Type.Kind != types.KindStruct || len(f.Columns[0].Type.Fields()) == 0 {
		return f
	}
	return f.variant("spread", func(v *Func) {
		v.From, v.Step = f, Spread
		v.Columns, v.New = f.Columns[0].Type.Fields(), func() Generator { return &spreading{f.New()} }
	})
}

type spreading struct{ Generator }

func (s *spreading) Next(row []types.Datum) (bool, error) {
	more, err := s.Generator.Next(row[:1])
	if more {
		rest := row[0].Bytes
		if row[0].Null {
			rest = ""
		}
		for i := range row {
			row[i], rest = codec.Next(rest)
		}
	}
	return more, err
}
