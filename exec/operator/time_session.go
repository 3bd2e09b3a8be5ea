package operator

import (
	"bytes"
	"encoding/binary"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// sessions keeps the rows of each key in the order of their times, as their shown
// columns and then the time. Only they are saved: the sessions follow from them.
//
// In an append-only stream, a row that shows the same as the last of its session is
// only counted in that one's entry, whose note is then the latest of their times.
type sessions struct {
	*plan.Sessions
	rows    *part
	layout  []int
	members []member // by entry
	index   sessionIndex
	out     *changeWriter

	changed   state.SlotSet
	closing   deadlines
	watermark int64
	shown     codec.Encoded
	scratch   []byte
}

// interval is the times from start up to end.
type interval struct{ start, end int64 }

// member is an entry of rows.
type member struct {
	// covers is the time in which it keeps its session open.
	covers interval
	// given is the session under which the output has copies of it.
	given  interval
	copies int64
}

func newSessions(n *plan.Sessions, task *Task, next dataflow.Sink) (dataflow.Sink, error) {
	stored, columns := n.Partitioned, append(n.Shown(), n.Time())
	stored.Input = plan.Select(n.Input, columns...)
	var ttl lifetimes
	if !n.Closes {
		ttl = newLifetimes(&stored, task)
	}
	return newPagedSink(n, task, next, func(p *pager, out dataflow.Sink) (paged, error) {
		if n.Emit == plan.OnChange {
			p.hideInterim()
		}
		s := &sessions{
			Sessions: n, rows: newPart(&stored, p, ttl), layout: Positions(n.Input, columns...), index: newSessionIndex(),
			out: newChangeWriter(n.Columns(), n.Emit != plan.OnChange, task, out), watermark: dataflow.StartOfTime,
		}
		if s.rows.restored = s.restored; n.Closes {
			s.rows.alarm = func(slot state.Slot) (int64, bool) { return s.index.firstEnd(slot) + s.Lag, true }
		} else if n.Emit == plan.AtEnd {
			s.rows.alarm = atEnd
		}
		return s, nil
	})
}

func (s *sessions) needs(int) []need {
	return []need{{s.rows.shelf, func(b vector.Batch) *codec.Encoded { return s.rows.partitionKeys(b.Pick(s.layout)) }}}
}

func (s *sessions) size() int {
	return s.rows.size() + state.SizeOf(s.members) + s.index.size() + s.changed.Size() + state.SizeOf(s.closing)
}

func (s *sessions) save() { s.rows.save() }

func (s *sessions) forget() {
	s.rows.forget()
	s.members, s.index, s.changed, s.closing = nil, newSessionIndex(), state.SlotSet{}, nil
}

// restored works out the sessions of partitions, under which their rows have been given if changes are.
func (s *sessions) restored(partitions []state.Slot) {
	s.members = state.Extend(s.members, s.rows.Cap())
	var entries []state.Entry
	for _, slot := range partitions {
		for e := s.rows.First(slot); e != state.NoEntry; e = s.rows.Next(e) {
			first := s.rows.orderValue(e).Int()
			last := first
			if note := s.rows.Note(e); len(note) > 0 {
				last = int64(binary.LittleEndian.Uint64(note))
			}
			s.members[e] = member{covers: interval{first, last + s.Gap}}
			s.cover(slot, s.members[e].covers)
		}
		if s.Emit != plan.OnChange {
			continue
		}
		for _, id := range s.index.of(slot) {
			entries = s.entriesOf(id, entries[:0])
			for _, e := range entries {
				s.members[e].given, s.members[e].copies = s.index.all[id].interval, s.rows.Count(e)
			}
		}
	}
}

func (s *sessions) Push(_ int, b vector.Batch) error {
	b = b.Pick(s.layout)
	last := len(b.Columns) - 1
	b = keepValid(b, b.Columns[last].Validity())
	slots, times := s.rows.locate(b), vector.Values[int64](b.Columns[last])
	s.shown.Reset()
	s.shown.AddRows(b.Columns[:last], b.Len)
	for row, slot := range slots {
		covers := interval{times[row], times[row] + s.Gap}
		if _, err := datetime.CheckTimestamp(covers.end); err != nil || !datetime.IsFinite(covers.start) {
			return sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range: %s has no session", datetime.AppendTimestamp(nil, covers.start))
		}
		id := s.place(slot, covers)
		session := &s.index.all[id]
		e := session.recent
		if e != state.NoEntry && s.members[e].covers.start <= covers.start && bytes.HasPrefix(s.rows.Row(e), s.shown.At(row)) {
			s.rows.Adjust(e, 1)
		} else if e = s.rows.insert(slot, b, row); s.rows.Count(e) == b.Weights.At(row) {
			s.members = state.Extend(s.members, s.rows.Cap())
			s.members[e].covers = covers
		}
		if m := &s.members[e]; m.covers.end < covers.end {
			m.covers.end = covers.end
			s.scratch = binary.LittleEndian.AppendUint64(s.scratch[:0], uint64(covers.start))
			s.rows.SetNote(e, s.scratch)
		}
		if s.rows.forgive(e); !s.Retracts {
			session.recent = e
		}
		session.shrunk = session.shrunk || s.rows.isSpent(e)
	}
	return nil
}

// cover returns the session that covers an interval of a partition, which it makes or widens if need be.
func (s *sessions) cover(partition state.Slot, covers interval) int32 {
	id := s.index.cover(partition, covers)
	if s.Closes && !s.index.all[id].scheduled {
		s.schedule(id)
	}
	return id
}

// place is cover for an interval that is news.
func (s *sessions) place(partition state.Slot, covers interval) int32 {
	id := s.cover(partition, covers)
	if s.Emit == plan.OnChange || s.Retracts {
		s.changed.Add([]int32{id})
	}
	return id
}

// schedule has a session looked at when it would close if it grew no more.
func (s *sessions) schedule(id int32) {
	session := &s.index.all[id]
	session.due, session.scheduled = session.end+s.Lag, true
	s.closing.push(deadline{session.due, id})
}

// entriesOf appends the entries of a session to dst.
func (s *sessions) entriesOf(id int32, dst []state.Entry) []state.Entry {
	session := &s.index.all[id]
	s.scratch = codec.AppendKey(s.scratch[:0], s.Time().Typ, types.NewInt(session.start), codec.Order{})
	for e := s.rows.Seek(session.partition, s.scratch); e != state.NoEntry && s.members[e].covers.start < session.end; e = s.rows.Next(e) {
		dst = append(dst, e)
	}
	return dst
}

// give has the output hold the given number of copies of an entry, in the given session.
func (s *sessions) give(e state.Entry, in interval, copies int64) {
	m := &s.members[e]
	if m.given != in {
		s.write(e, m.given, -m.copies)
		m.copies = 0
	}
	s.write(e, in, copies-m.copies)
	m.given, m.copies = in, copies
}

func (s *sessions) write(e state.Entry, in interval, weight int64) {
	if weight != 0 {
		s.scratch = codec.AppendValue(s.scratch[:0], s.Start.Typ, types.NewInt(in.start))
		s.scratch = codec.AppendValue(s.scratch, s.End.Typ, types.NewInt(in.end))
		s.out.write(s.scratch, s.rows.Row(e), weight)
	}
}

// settle regroups the sessions that have lost rows, and then gives the changes, if it is those that are wanted.
func (s *sessions) settle() {
	var entries, spent []state.Entry
	changed := s.changed.Drain()
	for _, id := range changed {
		if session := s.index.all[id]; session.shrunk {
			entries = s.entriesOf(id, entries[:0])
			s.index.remove(id)
			for _, e := range entries {
				if s.rows.isSpent(e) {
					spent = append(spent, e)
				} else {
					s.place(session.partition, s.members[e].covers)
				}
			}
		}
	}
	changed = append(changed, s.changed.Drain()...)
	for _, e := range spent {
		s.give(e, interval{}, 0)
	}
	s.discard(spent)
	for _, id := range changed {
		if session := &s.index.all[id]; session.isLive() && s.Emit == plan.OnChange {
			entries = s.entriesOf(id, entries[:0])
			for _, e := range entries {
				s.give(e, session.interval, s.rows.Count(e))
			}
		}
	}
}

func (s *sessions) discard(entries []state.Entry) {
	for _, e := range entries {
		s.members[e] = member{}
	}
	s.rows.discard(entries, anyEntry)
}

// finish ends a session, and appends its entries to dst.
func (s *sessions) finish(id int32, dst []state.Entry) []state.Entry {
	before := len(dst)
	if dst = s.entriesOf(id, dst); s.Emit != plan.OnChange {
		for _, e := range dst[before:] {
			s.write(e, s.index.all[id].interval, s.rows.Count(e))
		}
	}
	s.index.remove(id)
	return dst
}

// close gives what is due at the watermark, and passes that on.
func (s *sessions) close() error {
	s.settle()
	var closed []state.Entry
	for d, ok := s.closing.pop(s.watermark); ok; d, ok = s.closing.pop(s.watermark) {
		switch session := &s.index.all[d.id]; {
		case !session.scheduled || session.due != d.time:
		case session.end+s.Lag > d.time:
			s.schedule(d.id)
		default:
			closed = s.finish(d.id, closed)
		}
	}
	s.discard(closed)
	if s.Emit == plan.AtEnd && s.watermark == dataflow.EndOfTime {
		for id := range s.index.all {
			if s.index.all[id].isLive() {
				closed = s.finish(int32(id), closed[:0])
			}
		}
		s.rows.Drop(s.rows.Partitions.Slots())
	}
	return s.out.advance(s.watermark)
}

func (s *sessions) Advance(_ int, watermark int64) error {
	if s.watermark = watermark; s.Emit == plan.OnChange {
		return nil
	}
	return s.close()
}

func (s *sessions) Barrier(dataflow.Barrier) error {
	if err := s.close(); err != nil {
		return err
	}
	var expired []state.Entry
	for _, partition := range s.rows.ended(s.watermark) {
		for _, id := range s.index.of(partition) {
			expired = s.finish(id, expired)
		}
	}
	s.discard(expired)
	return nil
}
