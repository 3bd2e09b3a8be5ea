package kafka

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/message"
)

// unpacker gives the committed records of chunks. It is also franz-go's pool, from which
// it takes the room for them, so they are valid until its next call.
type unpacker struct {
	cluster      cluster
	decompressor kgo.Decompressor
	records      []kgo.Record
	used         int
}

func newUnpacker(c cluster) *unpacker {
	return &unpacker{cluster: c, decompressor: kgo.DefaultDecompressor()}
}

// GetRecords implements kgo.PoolRecords.
func (u *unpacker) GetRecords(n int) []kgo.Record {
	if u.used+n > len(u.records) {
		u.records, u.used = make([]kgo.Record, 2*len(u.records)+n), 0
	}
	u.used += n
	return u.records[u.used-n : u.used : u.used]
}

// PutRecords implements kgo.PoolRecords. All are taken back at once, by the next unpack.
func (*unpacker) PutRecords([]kgo.Record) {}

func (u *unpacker) unpack(c *chunk) ([]*kgo.Record, error) {
	u.used = 0
	how := kgo.ProcessFetchPartitionOpts{Offset: c.from, IsolationLevel: kgo.ReadCommitted(), Partition: c.Partition, Pools: []kgo.Pool{u}}
	found, next := kgo.ProcessFetchPartition(how, &c.FetchResponseTopicPartition, u.decompressor, nil)
	if next < c.to {
		err := sqlerr.New(sqlerr.DataCorrupted, "could not read the record batch at offset %d of %s", next, u.cluster.partitionName(int(c.Partition)))
		if found.Err != nil {
			err = err.WithDetail("%v", found.Err)
		}
		return nil, err
	}
	records := found.Records
	for len(records) > 0 && records[len(records)-1].Offset >= c.to {
		records = records[:len(records)-1]
	}
	return records, nil
}

// decoder implements connector.Decoder.
type decoder struct {
	*unpacker
	ctx      context.Context
	values   message.Decoder
	keys     []*keyDecoder
	metadata []connector.Metadata
	messages [][]byte
	// last has the records of the last chunk.
	last []*kgo.Record
}

func (r *reader) NewDecoder() connector.Decoder {
	s := r.source
	d := &decoder{unpacker: newUnpacker(s.cluster), ctx: r.ctx, values: s.input.NewMessageDecoder(r.request.Columns, r.request.Zone), metadata: r.request.Metadata}
	for _, keys := range s.keys {
		d.keys = append(d.keys, keys.newDecoder(r.request))
	}
	return d
}

func (d *decoder) Decode(next connector.Chunk) (connector.Decoded, error) {
	c := next.(*chunk)
	records, err := d.unpack(c)
	if err != nil {
		return connector.Decoded{}, err
	}
	d.messages, d.last = d.messages[:0], records
	for _, record := range records {
		d.messages = append(d.messages, record.Value)
	}
	decoded, origins, err := d.values.DecodeMessages(d.ctx, d.messages)
	for _, keys := range d.keys {
		if err == nil && slices.ContainsFunc(records, keys.takes) {
			decoded, origins, err = keys.addDeletes(d.ctx, decoded, origins, records)
		}
	}
	if err != nil {
		return decoded, err
	}
	for i := range decoded.Unreadable {
		row := &decoded.Unreadable[i]
		row.Line = int(records[row.Line-1].Offset)
	}
	locate := decoded.Locate
	decoded.LineOf = func(row int) int { return int(records[origins[row]].Offset) }
	decoded.Locate = func(row int) (int, string) {
		_, data := locate(row)
		return int(records[origins[row]].Offset), data
	}
	decoded.Lines, decoded.Unit, decoded.Absolute = int(c.to-c.from), "offset", true
	for _, wanted := range d.metadata {
		decoded.Metadata = append(decoded.Metadata, metadataColumn(wanted, records, origins))
	}
	return decoded, nil
}

func metadataColumn(wanted connector.Metadata, records []*kgo.Record, origins []int32) *vector.Vector {
	t := wanted.Kind.Type()
	var packed, entry []byte
	return vector.Collect(t, len(origins), func(row int) types.Datum {
		switch r := records[origins[row]]; wanted.Kind {
		case connector.Key:
			return bytesDatum(r.Key)
		case connector.Partition:
			return types.NewInt(int64(r.Partition))
		case connector.Offset:
			return types.NewInt(r.Offset)
		case connector.Timestamp:
			// A producer may give none, or one that no calendar has.
			if r.Timestamp.Unix() >= 0 && r.Timestamp.Unix() < year10000 {
				return types.NewInt(datetime.FromTime(r.Timestamp))
			}
		case connector.Header:
			return bytesDatum(header(r, wanted.Header))
		case connector.Headers:
			packed = packed[:0]
			for _, h := range r.Headers {
				name := strings.ReplaceAll(strings.ToValidUTF8(h.Key, "\ufffd"), "\x00", "\ufffd")
				entry = codec.AppendParts(entry[:0], t.Part(0), []types.Datum{types.NewString(name), bytesDatum(h.Value)})
				packed = codec.AppendValue(packed, t.Part(0), types.NewString(vector.View(entry)))
			}
			return types.NewString(vector.View(packed))
		}
		return types.Null
	})
}

// year10000 is in seconds since 1970.
const year10000 = 253402300800

func bytesDatum(b []byte) types.Datum {
	if b == nil {
		return types.Null
	}
	return types.NewString(vector.View(b))
}
