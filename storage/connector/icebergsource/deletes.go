package icebergsource

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/lake/columns"
)

// positionColumns are those of a file of position deletes, with the IDs that the format reserves.
var positionColumns = []column{
	{types.Field{Name: "file_path", Type: types.Text}, 2147483546},
	{types.Field{Name: "pos", Type: types.BigInt}, 2147483545},
}

// keyIndex holds the keys of many files, so that a row is looked up once however many of them apply to it.
type keyIndex struct {
	columns []column
	files   int
	// latest has the last of a key's holders.
	latest  map[string]int32
	holders []holder
}

// holder is a file that has a key, and the index of the key's holder before it, or -1.
type holder struct{ file, earlier int32 }

func (v *version) newKeyIndex(ids []int) (*keyIndex, error) {
	index := &keyIndex{latest: map[string]int32{}}
	for _, id := range ids {
		isColumn := func(schema *iceberg.Schema) bool {
			return slices.ContainsFunc(schema.Fields(), func(field iceberg.NestedField) bool { return field.ID == id })
		}
		if !slices.ContainsFunc(v.loaded.Metadata().Schemas(), isColumn) {
			return nil, sqlerr.Unsupported(sqlerr.Pos{}, fmt.Sprintf("an equality delete by field %d, which is not a column of Iceberg table %s,", id, v.ref.Name()))
		}
		t, err := columns.SQLType(v.fields[id].Type)
		if err != nil {
			return nil, err
		}
		index.columns = append(index.columns, column{types.Field{Name: v.fields[id].Name, Type: t}, id})
	}
	return index, nil
}

// add notes that the last file has the given keys.
func (x *keyIndex) add(keys []*vector.Vector) {
	var key []byte
	for row := range keys[0].Len() {
		key = codec.AppendRow(key[:0], keys, row)
		earlier, isKnown := x.latest[string(key)]
		if !isKnown {
			earlier = -1
		}
		x.latest[string(key)], x.holders = int32(len(x.holders)), append(x.holders, holder{int32(x.files - 1), earlier})
	}
}

// mark sets the rows whose key one of the given files has.
func (x *keyIndex) mark(found vector.Bitmap, keys []*vector.Vector, files vector.Bitmap) {
	var key []byte
	for row := range keys[0].Len() {
		key = codec.AppendRow(key[:0], keys, row)
		at, isKnown := x.latest[string(key)]
		for ; isKnown && at >= 0; at = x.holders[at].earlier {
			if files.Get(int(x.holders[at].file)) {
				found.Set(row)
				break
			}
		}
	}
}

// deletes is the content of a step's delete files. It is immutable once it is loaded.
type deletes struct {
	// positions has the deleted rows of each data file, by the path of the delete file and then by its own.
	positions map[string]map[string][]int64
	// equality says where the keys of each file of equality deletes are.
	equality map[string]indexedFile
	// rewritten has the keys of the step's rewritten rows, as one file, or is nil.
	rewritten *keyIndex
}

type indexedFile struct {
	index  *keyIndex
	number int
}

// loadDeletes reads the files that the pieces of a step need.
func (s *step) loadDeletes(ctx context.Context) (*deletes, error) {
	if !slices.ContainsFunc(s.pieces, func(p piece) bool { return p.Deletes }) {
		s.rewritten = nil
	}
	// The last piece has the fewest and newest. Those are loaded last, so that a search meets first what applies to most rows.
	var needed []iceberg.DataFile
	seen := map[string]bool{}
	for _, p := range slices.Backward(slices.Concat(s.rewritten, s.pieces)) {
		for _, file := range slices.Concat(p.survives, p.succumbs) {
			if !seen[file.FilePath()] && !table.IsDeletionVector(file) {
				seen[file.FilePath()], needed = true, append(needed, file)
			}
		}
	}
	d, indexes := &deletes{positions: map[string]map[string][]int64{}, equality: map[string]indexedFile{}}, map[string]*keyIndex{}
	for _, file := range slices.Backward(needed) {
		var err error
		if file.ContentType() == iceberg.EntryContentEqDeletes {
			d.equality[file.FilePath()], err = s.loadKeys(ctx, file, indexes)
		} else {
			d.positions[file.FilePath()], err = s.loadPositions(ctx, file)
		}
		if err != nil {
			return nil, err
		}
	}
	return d, s.loadRewritten(ctx, d)
}

// loadKeys adds a file of equality deletes to the one of indexes that is for its columns.
func (v *version) loadKeys(ctx context.Context, file iceberg.DataFile, indexes map[string]*keyIndex) (_ indexedFile, err error) {
	ids := file.EqualityFieldIDs()
	if len(ids) == 0 {
		return indexedFile{}, sqlerr.New(sqlerr.DataCorrupted, "the equality deletes of file %q name no column", file.FilePath())
	}
	index := indexes[fmt.Sprint(ids)]
	if index == nil {
		if index, err = v.newKeyIndex(ids); err != nil {
			return indexedFile{}, err
		}
		indexes[fmt.Sprint(ids)] = index
	}
	index.files++
	return indexedFile{index, index.files - 1}, v.readAll(ctx, file, index.columns, func(keys []*vector.Vector) error {
		index.add(keys)
		return nil
	})
}

func (v *version) loadPositions(ctx context.Context, file iceberg.DataFile) (map[string][]int64, error) {
	byPath := map[string][]int64{}
	return byPath, v.readAll(ctx, file, positionColumns, func(read []*vector.Vector) error {
		paths, positions := read[0], vector.Values[int64](read[1])
		for start, end := 0, 0; start < len(positions); start = end {
			path := paths.Datum(start).Bytes
			for ; end < len(positions) && paths.Datum(end).Bytes == path; end++ {
				if paths.IsNull(end) || read[1].IsNull(end) {
					return sqlerr.New(sqlerr.DataCorrupted, "a position delete lacks its file or its row")
				}
			}
			path = strings.Clone(path)
			byPath[path] = append(byPath[path], positions[start:end]...)
		}
		return nil
	})
}

// readAll gives do some columns of a file, a part at a time.
func (v *version) readAll(ctx context.Context, file iceberg.DataFile, wanted []column, do func([]*vector.Vector) error) error {
	f, err := v.open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	projection, err := f.project(wanted, time.UTC)
	if err != nil {
		return err
	}
	return f.each(ctx, func(stored rows) error {
		read, err := projection.whole(stored)
		if err != nil {
			return err
		}
		return do(read)
	})
}

func (s *step) loadRewritten(ctx context.Context, d *deletes) (err error) {
	var ids []int
	for _, i := range s.key {
		ids = append(ids, s.declared[i].id)
	}
	if len(s.rewritten) == 0 || len(ids) == 0 {
		return nil
	}
	if d.rewritten, err = s.newKeyIndex(ids); err != nil {
		return err
	}
	d.rewritten.files = 1
	for _, p := range s.rewritten {
		if err := s.addRewritten(ctx, d, p); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) addRewritten(ctx context.Context, d *deletes, p piece) error {
	f, err := s.open(p.file)
	if err != nil {
		return err
	}
	defer f.Close()
	key, err := f.project(d.rewritten.columns, time.UTC)
	if err != nil {
		return err
	}
	sieve, err := d.sieveFor(f, p)
	if err != nil {
		return err
	}
	return f.each(ctx, func(stored rows) error {
		chosen, err := sieve.choose(stored)
		if err != nil {
			return err
		}
		decoded, err := key.decode(stored, chosen)
		if err == nil {
			d.rewritten.add(decoded.Batch.Columns)
		}
		return err
	})
}
