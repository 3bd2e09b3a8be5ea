package icebergsource

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/parquet"
	"github.com/millrace-sql/millrace/storage/lake/columns"
)

const defaultPartBytes = 1 << 20

// openFile is a data or delete file. All its projections are made before it is scanned.
type openFile struct {
	*version
	io.Closer
	entry    iceberg.DataFile
	contents container.File
	// stored are its columns, named by nameOfID, and read the indexes of those that some projection needs.
	stored []types.Field
	read   []int
}

func (v *version) open(entry iceberg.DataFile) (*openFile, error) {
	f := &openFile{version: v, entry: entry}
	if entry.FileFormat() != iceberg.ParquetFile {
		return nil, f.describe(sqlerr.Unsupported(sqlerr.Pos{}, "an Iceberg table with files in format "+string(entry.FileFormat())))
	}
	handle, err := v.files.Open(entry.FilePath())
	if err != nil {
		return nil, v.connection.Explain(err)
	}
	info, err := handle.Stat()
	if f.Closer = handle; err == nil {
		f.contents, err = parquet.OpenNamed(handle, info.Size(), v.naming(noField, v.mapping))
	}
	if err != nil {
		_ = f.Close() // it was only read
		return nil, f.describe(err)
	}
	f.stored = f.contents.Fields()
	return f, nil
}

// describe names the file in an error.
func (f *openFile) describe(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return sqlerr.From(f.connection.Explain(err)).Within("file %q", f.entry.FilePath())
}

// indexOf returns the index in stored of a column, or -1.
func (f *openFile) indexOf(c column) int {
	name := nameOfID(c.id)
	return slices.IndexFunc(f.stored, func(s types.Field) bool { return s.Name == name && c.id != noField })
}

// scan completes a request with the fields of the projections.
func (f *openFile) scan(request container.Request) (container.Scan, error) {
	request.Fields, request.PartBytes = f.read, cmp.Or(request.PartBytes, defaultPartBytes)
	scan, err := f.contents.Scan(request)
	return scan, f.describe(err)
}

// each gives all the rows of the file to do, a part at a time.
func (f *openFile) each(ctx context.Context, do func(rows) error) error {
	scan, err := f.scan(container.Request{})
	for err == nil {
		var part container.Part
		if part, err = scan.Next(); err == io.EOF { //nolint:errorlint // an error that wraps it is a failure
			return nil
		}
		var stored rows
		if err == nil {
			stored, err = decodePart(part)
		}
		if err == nil {
			err = do(stored)
		}
		if err = f.describe(err); err == nil {
			err = ctx.Err()
		}
	}
	return err
}

// rows is a part of a file that has been decoded.
type rows struct {
	batch  vector.Batch
	faults []container.Fault
	end    container.Position
}

func decodePart(part container.Part) (rows, error) {
	batch, faults, err := part.Decode()
	return rows{batch, faults, part.End()}, err
}

// first returns the number of rows of the file before these.
func (r rows) first() int64 { return r.end.Rows - int64(r.batch.Len) }

// End implements container.Part.
func (r rows) End() container.Position { return r.end }

// Decode implements container.Part.
func (r rows) Decode() (vector.Batch, []container.Fault, error) { return r.batch, r.faults, nil }

// projection makes columns of a file's rows. It is immutable.
type projection struct {
	// fields are what the file gives. Each is at an index of its rows, or if that is -1, a constant.
	fields    []types.Field
	at        []int
	constants []types.Datum
	selection *container.Selection
}

func (f *openFile) project(wanted []column, zone *time.Location) (_ *projection, err error) {
	p := &projection{constants: make([]types.Datum, len(wanted))}
	declared := container.Declared{Holder: "the table", OptionalParts: true, Zone: zone, NewParser: func() container.Parser {
		return func(t types.Type, text string) (types.Datum, error) { return textform.ParseStrict(t, text, zone) }
	}}
	var all []int
	for i, c := range wanted {
		field, at := c.Field, -1
		if stored := f.indexOf(c); stored >= 0 {
			if at, field.Type = slices.Index(f.read, stored), f.stored[stored].Type; at < 0 {
				at, f.read = len(f.read), append(f.read, stored)
			}
		} else if field.Type, p.constants[i], err = f.constantOf(c); err != nil {
			return nil, f.describe(sqlerr.From(err).Within("column %q", c.Name))
		}
		p.fields, p.at, declared.Columns, all = append(p.fields, field), append(p.at, at), append(declared.Columns, c.Field), append(all, i)
	}
	p.selection, err = container.Select(p.fields, declared, all)
	return p, err
}

// constantOf returns the value of a column that the file lacks: that of its partition, the field's default, or NULL.
func (f *openFile) constantOf(c column) (types.Type, types.Datum, error) {
	field := f.fields[c.id]
	value := field.InitialDefault
	if spec := f.loaded.Metadata().PartitionSpecByID(int(f.entry.SpecID())); spec != nil && c.id != noField {
		for _, partition := range spec.FieldsBySourceID(c.id) {
			if _, isIdentity := partition.Transform.(iceberg.IdentityTransform); isIdentity {
				value = f.entry.Partition()[partition.FieldID]
			}
		}
	}
	if value == nil {
		return c.Type, types.Null, nil
	}
	t, err := columns.SQLType(field.Type)
	if err != nil {
		return t, types.Null, err
	}
	// A default is as JSON has it, and a partition's value as the library does.
	text := iceberg.IdentityTransform{}.ToHumanStr(value)
	switch value := value.(type) {
	case []byte:
		return t, types.NewString(string(value)), nil
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64)
	case string:
		if t == types.Bytea {
			text = `\x` + value
		}
	}
	constant, err := textform.Parse(t, text, time.UTC)
	return t, constant, err
}

// decode converts some of a part's rows, which are in ascending order, or for nil all of them. Lines count those that were chosen.
func (p *projection) decode(from rows, chosen []int32) (connector.Decoded, error) {
	picked := rows{batch: vector.Batch{Len: from.batch.Len}}
	for i, at := range p.at {
		if at < 0 {
			picked.batch.Columns = append(picked.batch.Columns, vector.Constant(p.fields[i].Type, p.constants[i], from.batch.Len).Flat())
		} else {
			picked.batch.Columns = append(picked.batch.Columns, from.batch.Columns[at])
		}
	}
	if chosen != nil {
		picked.batch = picked.batch.Keep(chosen)
	}
	for _, fault := range from.faults {
		isChosen := true
		if chosen != nil {
			fault.Row, isChosen = slices.BinarySearch(chosen, int32(fault.Row))
		}
		if fault.Column = slices.Index(p.at, fault.Column); isChosen && fault.Column >= 0 {
			picked.faults = append(picked.faults, fault)
		}
	}
	return p.selection.Decode(picked)
}

// whole converts all of a part's rows, of which none may be unreadable.
func (p *projection) whole(from rows) ([]*vector.Vector, error) {
	decoded, err := p.decode(from, nil)
	if err == nil && len(decoded.Unreadable) > 0 {
		err = decoded.Unreadable[0].Err
	}
	return decoded.Batch.Columns, err
}
