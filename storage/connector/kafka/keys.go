package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/message"
)

func keyFormatOption(opts *options.Set) format.Name {
	return format.Name(opts.Choice("key_format", "", "json", "text", "csv", "tsv", "avro"))
}

func keyColumns(d connector.Definition, keyFormat format.Name) (columns []types.Field, _ error) {
	for _, index := range d.Key {
		columns = append(columns, d.Columns[index])
	}
	if keyFormat == format.Text && len(columns) > 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a key in format text has one column, and this one has %d", len(columns)).
			WithHint("Set key_format to 'json' or 'csv'.")
	}
	return columns, nil
}

func newKeyOutput(d connector.Definition, keyFormat format.Name) (output message.Output, err error) {
	columns, err := keyColumns(d, keyFormat)
	if err != nil {
		return nil, err
	}
	if keyFormat == format.Text {
		columns[0].Type = types.Text // a value of any type is written as it prints
	}
	d.Options.ForKey(string(keyFormat), func(opts *options.Set) { output, _, err = format.NewMessageOutput(columns, opts) })
	return output, err
}

// keyInput reads the keys of tombstones.
type keyInput struct {
	// takes reports whether a record is one of those that it is for.
	takes func(*kgo.Record) bool
	// input is nil if no column is read from a key.
	input message.Input
	// declared has all columns of the source, and key the indexes of those that input reads.
	declared []types.Field
	key      []int
	// bareName, in JSON, names the only column, if a key may be its value alone. mayBeJSON says that it may also be JSON.
	bareName  []byte
	mayBeJSON bool
}

// newKeyInputs returns what reads keys in keyFormat, or else in the format of the values.
func newKeyInputs(d connector.Definition, keyFormat, valueFormat format.Name) ([]*keyInput, error) {
	isTombstone := func(r *kgo.Record) bool { return r.Value == nil }
	if keyFormat != "" || valueFormat != format.Avro || !d.Options.StringOrSecret("schema_registry").IsSet() {
		only, err := newKeyInput(d, cmp.Or(keyFormat, valueFormat), isTombstone)
		return []*keyInput{only}, err
	}
	// Values from a registry often have keys in plain text, which never start with the zero byte of its frame.
	isFramed := func(r *kgo.Record) bool { return len(r.Key) > 0 && r.Key[0] == 0 }
	framed, framedErr := newKeyInput(d, format.Avro, func(r *kgo.Record) bool { return isTombstone(r) && isFramed(r) })
	plain, plainErr := newKeyInput(d, format.JSON, func(r *kgo.Record) bool { return isTombstone(r) && !isFramed(r) })
	return []*keyInput{framed, plain}, cmp.Or(framedErr, plainErr)
}

func newKeyInput(d connector.Definition, keyFormat format.Name, takes func(*kgo.Record) bool) (*keyInput, error) {
	k := &keyInput{takes: takes, declared: d.Columns, key: d.Key, mayBeJSON: keyFormat == format.JSON}
	columns, err := keyColumns(d, keyFormat)
	if len(columns) == 0 {
		return k, err
	}
	if keyFormat == format.Text || keyFormat == format.JSON {
		if keyFormat = format.JSON; len(columns) == 1 {
			k.bareName, _ = json.Marshal(columns[0].Name) // text cannot fail
		}
	}
	d.Options.ForKey(string(keyFormat), func(opts *options.Set) { k.input, _, err = format.NewMessageInput(columns, opts) })
	return k, err
}

// message returns a tombstone's key as the input takes it: a bare value becomes the field of an object.
func (k *keyInput) message(key []byte) []byte {
	isJSON := k.mayBeJSON && json.Valid(key)
	if k.bareName == nil || key == nil || isJSON && bytes.TrimSpace(key)[0] == '{' || !utf8.Valid(key) {
		return key
	}
	if !isJSON || key[0] != '"' {
		key, _ = json.Marshal(string(key))
	}
	return slices.Concat([]byte("{"), k.bareName, []byte(":"), key, []byte("}"))
}

// keyDecoder turns tombstones into rows. It belongs to one goroutine.
type keyDecoder struct {
	*keyInput
	decoder message.Decoder
	wanted  []int
}

func (k *keyInput) newDecoder(request connector.Request) *keyDecoder {
	d := &keyDecoder{keyInput: k, wanted: request.Columns}
	if k.input != nil {
		all := make([]int, len(k.key))
		for i := range all {
			all[i] = i
		}
		d.decoder = k.input.NewMessageDecoder(all, request.Zone)
	}
	return d
}

// deletes returns the tombstones among records as rows of the wanted columns, and the index of each one's record.
func (d *keyDecoder) deletes(ctx context.Context, records []*kgo.Record) (keys connector.Decoded, origins []int32, err error) {
	var tombstones []int32
	var messages [][]byte
	for i, r := range records {
		if d.takes(r) {
			tombstones, messages = append(tombstones, int32(i)), append(messages, d.message(r.Key))
		}
	}
	if origins = tombstones; d.decoder != nil {
		if keys, origins, err = d.decoder.DecodeMessages(ctx, messages); err != nil {
			return keys, nil, err
		}
		origins = vector.Gather(tombstones, origins)
	}
	for i, row := range keys.Unreadable {
		index := tombstones[row.Line-1]
		keys.Unreadable[i] = connector.Unreadable{
			Line: int(index) + 1, Data: string(records[index].Key),
			Err: row.Err.Within("the key of a tombstone").WithHint("If the keys have another format than the values, set key_format."),
		}
	}
	rows := vector.Batch{Len: len(origins)}
	for _, column := range d.wanted {
		if i := slices.Index(d.key, column); i >= 0 {
			rows.Columns = append(rows.Columns, keys.Batch.Columns[i])
		} else {
			rows.Columns = append(rows.Columns, vector.Constant(d.declared[column].Type, types.Null, rows.Len).Flat())
		}
	}
	keys.Batch = rows
	return keys, origins, nil
}

// addDeletes puts the tombstones among records between the rows that their values gave, with weight -1.
func (d *keyDecoder) addDeletes(ctx context.Context, values connector.Decoded, origins []int32, records []*kgo.Record) (connector.Decoded, []int32, error) {
	keys, deleted, err := d.deletes(ctx, records)
	if err != nil {
		return values, nil, err
	}
	var refs []vector.Ref
	var merged []int32
	var weights vector.Weights
	for v, k := 0, 0; v < len(origins) || k < len(deleted); {
		if k == len(deleted) || v < len(origins) && origins[v] < deleted[k] {
			refs, merged, weights = append(refs, vector.Ref{Row: int32(v)}), append(merged, origins[v]), append(weights, values.Batch.Weights.At(v))
			v++
		} else {
			refs, merged, weights = append(refs, vector.Ref{Source: 1, Row: int32(k)}), append(merged, deleted[k]), append(weights, -1)
			k++
		}
	}
	all := connector.Decoded{
		Batch:      vector.InterleaveBatches([]vector.Batch{values.Batch, keys.Batch}, refs),
		Unreadable: slices.Concat(values.Unreadable, keys.Unreadable),
		Locate: func(row int) (int, string) {
			if refs[row].Source == 0 {
				return values.Locate(int(refs[row].Row))
			}
			return int(merged[row]) + 1, string(records[merged[row]].Key)
		},
	}
	all.Batch.Weights = weights
	slices.SortFunc(all.Unreadable, func(a, b connector.Unreadable) int { return cmp.Compare(a.Line, b.Line) })
	for i, row := range all.Unreadable {
		all.Unreadable[i].RowsBefore, _ = slices.BinarySearch(merged, int32(row.Line-1))
	}
	return all, merged, nil
}
