package debezium

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/message"
)

// event holds the JSON text of each part, or "" where that is missing or null. The op is without its quotes.
type event [partCount]string

// change is an upsert or a delete, whose row ends at end in the decoder's text.
type change struct {
	event  int32
	end    int
	weight int64
	source string
}

// decoder turns the events that a connector has decoded into rows.
type decoder struct {
	*Input
	ctx      context.Context
	wanted   connector.Request
	events   connector.Decoder
	messages message.Decoder

	// spellings is by the text of a schema, and last is that of lastSchema.
	spellings  map[string]*spelling
	last       *spelling
	lastSchema string

	// The chunk in hand.
	decoded    connector.Decoded
	changes    []change
	text       []byte
	rows       [][]byte
	unreadable []connector.Unreadable
	scratch    []byte
}

// Decode implements connector.Decoder.
func (d *decoder) Decode(chunk connector.Chunk) (_ connector.Decoded, err error) {
	if d.decoded, err = d.events.Decode(chunk); err != nil {
		return d.decoded, err
	}
	d.changes, d.text, d.rows, d.unreadable = d.changes[:0], d.text[:0], d.rows[:0], d.unreadable[:0]
	for _, row := range d.decoded.Unreadable {
		// A dump of a topic has null for each tombstone.
		if strings.TrimSpace(row.Data) != "null" {
			d.unreadable = append(d.unreadable, row)
		}
	}
	events := columnsOf(d.decoded.Batch)
	for row := range d.decoded.Batch.Len {
		if d.decoded.Batch.Weights.At(row) < 0 {
			d.addTombstone(row)
		} else if err := d.addEvent(&events, row); err != nil {
			d.reject(row, sqlerr.From(err))
		}
	}
	start := 0
	for _, c := range d.changes {
		d.rows, start = append(d.rows, d.text[start:c.end]), c.end
	}
	rows, origins, err := d.messages.DecodeMessages(d.ctx, d.rows)
	if err != nil {
		return rows, err
	}
	return d.assemble(rows, origins), nil
}

// reject lists an event as unreadable. Until assemble, RowsBefore counts events.
func (d *decoder) reject(row int, err *sqlerr.Error) {
	line, data := d.decoded.Locate(row)
	d.unreadable = append(d.unreadable, connector.Unreadable{RowsBefore: row, Line: line, Data: data, Err: err})
}

// assemble gives the decoded rows the weights, the metadata and the places of their events.
func (d *decoder) assemble(rows connector.Decoded, origins []int32) connector.Decoded {
	out, changes := d.decoded, vector.Gather(d.changes, origins)
	out.Batch = rows.Batch
	out.Batch.Weights = make(vector.Weights, len(changes))
	events := make([]int32, len(changes))
	for i, c := range changes {
		events[i], out.Batch.Weights[i] = c.event, c.weight
	}
	for _, row := range rows.Unreadable {
		d.reject(int(d.changes[row.Line-1].event), row.Err)
	}
	slices.SortStableFunc(d.unreadable, func(a, b connector.Unreadable) int { return cmp.Compare(a.Line, b.Line) })
	out.Unreadable = slices.CompactFunc(d.unreadable, func(a, b connector.Unreadable) bool { return a.Line == b.Line && a.Data == b.Data })
	for i, row := range out.Unreadable {
		out.Unreadable[i].RowsBefore, _ = slices.BinarySearch(events, int32(row.RowsBefore))
	}
	out.Locate = func(row int) (int, string) { return d.decoded.Locate(int(events[row])) }
	out.LineOf = func(row int) int { return d.decoded.Line(int(events[row])) }
	out.Metadata = nil
	supplied := d.decoded.Metadata
	for _, m := range d.wanted.Metadata {
		if slices.Contains(d.own, m.Kind) {
			out.Metadata, supplied = append(out.Metadata, supplied[0].Take(events)), supplied[1:]
		} else {
			out.Metadata = append(out.Metadata, changeTimes(changes))
		}
	}
	return out
}

// changeTimes returns when the database made each change.
func changeTimes(changes []change) *vector.Vector {
	return vector.Collect(types.TimestampTZ, len(changes), func(i int) types.Datum {
		if millis := gjson.Get(changes[i].source, "ts_ms"); millis.Type == gjson.Number {
			if micros, err := toTimestamp(millis.Raw, time.Millisecond); err == nil {
				return types.NewInt(micros)
			}
		}
		return types.Null
	})
}

// eventColumns has the buffers of a batch of events at hand, by part.
type eventColumns [partCount]struct {
	texts vector.Strings
	valid vector.Validity
}

func columnsOf(events vector.Batch) (c eventColumns) {
	for part, column := range events.Columns {
		c[part].texts, c[part].valid = column.Strings(), column.Validity()
	}
	return c
}

func (c *eventColumns) at(row int) (e event) {
	for part := range c {
		if column := &c[part]; column.texts.Offsets != nil && !column.valid.IsNull(row) {
			e[part] = column.texts.At(row)
		}
	}
	if e[opPart] != "" {
		return e
	}
	for name, value := range gjson.Parse(e[payloadPart]).ForEach {
		if part := slices.Index(partNames[:], name.Str); part >= 0 && part != schemaPart && value.Type != gjson.Null {
			e[part] = cmp.Or(value.Str, value.Raw)
		}
	}
	return e
}

func (d *decoder) addEvent(events *eventColumns, row int) error {
	e := events.at(row)
	switch op := e[opPart]; op {
	case "c", "r", "u":
		if !isObject(e[afterPart]) {
			return sqlerr.New(sqlerr.InvalidTextRepresentation, `an event with op %q has no row in "after"`, op)
		}
		return d.addUpsert(row, &e)
	case "d":
		s := d.spellingFor(e[schemaPart])
		text, complete, err := s.appendKey(d.text, e[beforePart])
		if err == nil && !complete {
			err = sqlerr.New(sqlerr.InvalidTextRepresentation, `a delete lacks the primary key in "before"`).
				WithHint("Declare the table's own primary key, or in PostgreSQL give the table REPLICA IDENTITY FULL.")
		}
		if err == nil {
			d.add(text, row, -1, &e)
		}
		return err
	case "m": // a message that an application has put in the database's log
		return nil
	case "t":
		return sqlerr.Unsupported(sqlerr.Pos{}, "a truncate event").WithHint("The source cannot delete all of its rows at once.")
	case "":
		if _, data := d.decoded.Locate(row); gjson.Get(data, partNames[payloadPart]).Raw == "null" {
			return nil // a tombstone with a schema
		}
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `a change event needs the field "op"`).WithHint("For rows without an envelope, set format = 'json'.")
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "a change event has the unknown op %q", e[opPart])
}

func isObject(text string) bool { return strings.HasPrefix(text, "{") }

// add takes text, which is the decoder's with one more row.
func (d *decoder) add(text []byte, row int, weight int64, e *event) {
	d.text, d.changes = text, append(d.changes, change{event: int32(row), end: len(text), weight: weight, source: e[sourcePart]})
}

// addUpsert adds the new row of an event, after a delete of the old one if that had another key.
func (d *decoder) addUpsert(row int, e *event) (err error) {
	s := d.spellingFor(e[schemaPart])
	if d.scratch, err = s.appendRow(d.scratch[:0], e[afterPart]); err != nil {
		return err
	}
	if e[beforePart] != "" {
		start := len(d.text)
		before, complete, err := s.appendKey(d.text, e[beforePart])
		if err != nil {
			return err
		}
		if both, _, _ := s.appendKey(before, e[afterPart]); complete && !bytes.Equal(before[start:], both[len(before):]) {
			d.add(before, row, -1, e)
		}
	}
	d.add(append(d.text, d.scratch...), row, 1, e)
	return nil
}

// addTombstone deletes the row that a message's key names. One that names none is left to the delete event before it.
func (d *decoder) addTombstone(row int) {
	var e event
	key := d.decoded.Metadata[len(d.decoded.Metadata)-1].Datum(row).Bytes
	if schema, payload := gjson.Get(key, partNames[schemaPart]), gjson.Get(key, partNames[payloadPart]); schema.Exists() && payload.IsObject() {
		e[schemaPart], key = schema.Raw, payload.Raw
	}
	if text, complete, err := d.spellingFor(e[schemaPart]).appendKey(d.text, key); complete && err == nil {
		d.add(text, row, -1, &e)
	}
}

// maxSpellings bounds the schemas that a decoder remembers.
const maxSpellings = 64

// spellingFor returns the spelling of the rows under a schema, which may be "".
func (d *decoder) spellingFor(schema string) *spelling {
	if d.last != nil && schema == d.lastSchema {
		return d.last
	}
	if d.last = d.spellings[schema]; d.last == nil {
		if len(d.spellings) == maxSpellings {
			clear(d.spellings)
		}
		d.last = d.newSpelling(strings.Clone(schema), d.wanted.Columns)
		d.spellings[d.last.schema] = d.last
	}
	d.lastSchema = d.last.schema
	return d.last
}
