package avro

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/message"
)

// messageDecoder sorts messages by their schemas, decodes each group at once, and puts the rows back in order.
type messageDecoder struct {
	in       *messageInput
	declared container.Declared
	wanted   []int
	groups   map[uint32]*group

	// The rest is of one call.
	active   []*group
	outcomes []outcome
	refs     []vector.Ref
	origins  []int32
}

// group is the messages of one schema.
type group struct {
	*rows
	selection *container.Selection
	// unreadable is set, in place of the rest, if no message of the schema can be read.
	unreadable *sqlerr.Error

	joined   []byte
	messages []int32 // the index of each row's
	decoded  connector.Decoded
}

// outcome is what has become of a message: a row of an active group, a fault, or neither.
type outcome struct {
	isRow bool
	ref   vector.Ref
	err   *sqlerr.Error
}

func (in *messageInput) NewMessageDecoder(wanted []int, zone *time.Location) message.Decoder {
	return &messageDecoder{in: in, declared: in.declared(zone), wanted: wanted, groups: map[uint32]*group{}}
}

func (d *messageDecoder) DecodeMessages(ctx context.Context, messages [][]byte) (connector.Decoded, []int32, error) {
	d.reset(len(messages))
	if err := d.sort(ctx, messages); err != nil {
		return connector.Decoded{}, nil, err
	}
	batches := make([]vector.Batch, len(d.active))
	for source, g := range d.active {
		var err error
		if g.decoded, err = g.selection.Decode(g.rows); err != nil {
			return connector.Decoded{}, nil, err
		}
		batches[source] = g.decoded.Batch
		for row := range g.decoded.Batch.Len {
			d.outcomes[g.messages[g.decoded.LineOf(row)-1]] = outcome{isRow: true, ref: vector.Ref{Source: int32(source), Row: int32(row)}}
		}
		for _, misfit := range g.decoded.Unreadable {
			d.outcomes[g.messages[misfit.Line-1]].err = misfit.Err
		}
	}

	decoded := connector.Decoded{Lines: len(messages), Locate: d.locate}
	for i, o := range d.outcomes {
		if o.isRow {
			d.refs, d.origins = append(d.refs, o.ref), append(d.origins, int32(i))
		} else if o.err != nil {
			decoded.Unreadable = append(decoded.Unreadable,
				connector.Unreadable{RowsBefore: len(d.refs), Line: i + 1, Data: fmt.Sprintf(`\x%x`, messages[i]), Err: o.err})
		}
	}
	switch len(batches) {
	case 0:
		decoded.Batch = vector.FromRows(types.OfFields(d.declared.Columns), nil).Pick(d.wanted)
	case 1:
		decoded.Batch = batches[0]
	default:
		decoded.Batch = vector.InterleaveBatches(batches, d.refs)
	}
	return decoded, d.origins, nil
}

func (d *messageDecoder) reset(messages int) {
	for _, g := range d.active {
		g.reset()
		g.joined, g.messages = g.joined[:0], g.messages[:0]
	}
	// A schema that was unknown may have been registered since.
	maps.DeleteFunc(d.groups, func(_ uint32, g *group) bool { return g.unreadable != nil })
	d.active, d.refs, d.origins = d.active[:0], d.refs[:0], d.origins[:0]
	d.outcomes = slices.Grow(d.outcomes[:0], messages)[:messages]
	clear(d.outcomes)
}

func (d *messageDecoder) sort(ctx context.Context, messages [][]byte) (err error) {
	var g *group
	var lastID uint32
	for i, m := range messages {
		if m == nil {
			continue
		}
		id, record, unreadable := d.in.unframe(m)
		if unreadable == nil {
			if g == nil || id != lastID {
				if g, err = d.group(ctx, id); err != nil {
					return err
				}
			}
			lastID, unreadable = id, g.unreadable
		}
		if unreadable != nil {
			d.outcomes[i].err = unreadable
		} else if joined := append(g.joined, record...); !g.add(joined, len(g.joined), 1) { //nolint:gocritic // kept only if it fits
			d.outcomes[i].err = d.in.damaged()
		} else if g.joined, g.messages = joined, append(g.messages, int32(i)); len(g.messages) == 1 {
			d.active = append(d.active, g)
		}
	}
	return nil
}

func (d *messageDecoder) group(ctx context.Context, id uint32) (*group, error) {
	if g := d.groups[id]; g != nil {
		return g, nil
	}
	schema, unreadable, err := d.in.schema(ctx, id)
	if err != nil {
		return nil, err
	}
	g := &group{unreadable: unreadable}
	if d.groups[id] = g; unreadable != nil {
		return g, nil //nolint:nilerr // it is the fault of these messages, not of the decoder
	}
	if g.selection, err = selectFields(schema, d.declared, d.wanted); err != nil {
		g.unreadable = sqlerr.From(err)
	} else {
		g.rows = newRows(schema, g.selection.Fields)
	}
	return g, nil
}

func (d *messageDecoder) locate(row int) (line int, data string) {
	_, data = d.active[d.refs[row].Source].decoded.Locate(int(d.refs[row].Row))
	return int(d.origins[row]) + 1, data
}
