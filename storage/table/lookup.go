package table

import (
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
)

// Lookup returns the row of a table that has the given primary key, or no row, with the wanted columns
// as a Source numbers them. tx, which may be nil, has writes that lie over the snapshot, and no loaded rows.
func Lookup(snapshot *kv.Snapshot, tx *Tx, r *catalog.Relation, primaryKey []types.Datum, wanted []int) (vector.Batch, error) {
	key := Prefix(r)
	for i, index := range r.Rows.Key {
		key = codec.AppendKey(key, r.Columns[index].Type, primaryKey[i], codec.Order{})
	}
	row, found, err := tx.get(snapshot, r, key)
	if !found || err != nil {
		return vector.Batch{}, err
	}
	var rows Rows
	rows.rows.Add([]byte(row))
	rows.keys.Add(key)
	decoded, err := decoder{columns: r.Columns, added: r.Added, wanted: wanted}.Decode(&rows)
	return decoded.Batch, err
}

func (tx *Tx) get(snapshot *kv.Snapshot, r *catalog.Relation, key []byte) (row string, found bool, _ error) {
	if tx != nil && tx.writes[r.Rows.ID] != nil {
		if own, ok := tx.writes[r.Rows.ID].byKey.Get(string(key)); ok {
			return own.after, own.stillHas, nil
		}
	}
	return snapshot.Get(key)
}
