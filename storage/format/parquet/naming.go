package parquet

import (
	"io"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

// Naming tells what a table makes of a column of one of its files, or of a part of a column. ID is the field ID,
// and negative if the file has none. The parts of arrays and maps have the names element, key and value.
type Naming func(name string, id int) Named

// Named is the answer of a Naming.
type Named struct {
	Name string
	// Kind is that of the table's type. It settles what old files leave open: whether 16 bytes are a UUID, and whether a timestamp is in UTC.
	Kind types.Kind
	// Parts names the parts of a nested column.
	Parts Naming
}

// OpenNamed opens a file of a table, whose columns may have been renamed since it was written.
func OpenNamed(source io.ReaderAt, size int64, naming Naming) (container.File, error) {
	opened, err := open(source, size)
	if err != nil {
		return nil, err
	}
	f := opened.(*file)
	for _, column := range f.columns {
		f.rename(column, column.name, naming)
	}
	return f, nil
}

func (s *schema) rename(n *node, name string, naming Naming) {
	id := -1
	if n.id != nil {
		id = int(*n.id)
	}
	named := naming(name, id)
	switch n.name = named.Name; n.typ.Kind {
	case types.KindArray:
		s.rename(n.parts[0], "element", named.Parts)
		n.typ = types.ArrayOf(n.parts[0].typ)
	case types.KindMap:
		s.rename(n.parts[0], "key", named.Parts)
		s.rename(n.parts[1], "value", named.Parts)
		n.typ = types.MapOf(n.parts[0].typ, n.parts[1].typ)
	case types.KindStruct:
		fields := make([]types.Field, len(n.parts))
		for i, part := range n.parts {
			s.rename(part, part.name, named.Parts)
			fields[i] = types.Field{Name: part.name, Type: part.typ}
		}
		n.typ = types.StructOf(fields)
	default:
		n.typ = s.leaves[n.first].settle(named.Kind)
	}
}

// settle has the leaf read as the given kind, if it may be that, and returns its type.
func (l *leaf) settle(kind types.Kind) types.Type {
	const uuidBytes = 16
	switch wanted := (types.Type{Kind: kind}); {
	case kind == types.KindText && l.typ == types.Bytea && l.physical == meta.FixedLenByteArray && l.width == uuidBytes:
		l.meaning = each(types.Text, fromUUID)
	case wanted.IsTimestamp() && l.typ.IsTimestamp() && wanted != l.typ:
		convert := l.convert
		l.meaning = meaning{wanted, func(v *vector.Vector, misfit func(int, error)) *vector.Vector { return convert(v, misfit).As(wanted) }}
	}
	return l.typ
}
