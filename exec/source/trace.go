package source

import (
	"sort"

	"github.com/millrace-sql/millrace/sql/span"
)

// headed is a connector.Decoder of messages that may name their producers' traces.
type headed interface {
	// Producers yields the lines of the last chunk that name a sampled one, in order.
	Producers(yield func(line int, from span.Producer) bool)
}

// tracedMessage is the rows of one message in the chunk in hand, which go through the operators apart, in its producer's trace.
type tracedMessage struct {
	start, end int
	span       *span.Span
}

// tracedName returns what spans call the source. That of FROM 'path' is a literal.
func (s *scan) tracedName() string {
	if s.node.Record != "" {
		return "path"
	}
	return s.node.Name
}

// endSpans ends those of the chunk in hand.
func (w *ScanWorker) endSpans(err error) {
	for _, message := range w.traced {
		message.span.End(nil)
	}
	w.reading.SetInt("millrace.rows", int64(w.decoded.Batch.Len))
	w.reading.End(err)
	w.traced, w.reading = nil, nil
}

// findProducers joins the traces of the messages in hand. A query that ends keeps its work in its own trace, and links to theirs.
func (w *ScanWorker) findProducers() {
	if w.headers == nil || span.From(w.env.Context) == nil {
		return
	}
	name := w.scan.tracedName()
	w.headers.Producers(func(line int, from span.Producer) bool {
		if !w.scan.settings.Live {
			return w.reading.Link(name, from)
		}
		s := span.Consume(w.env.Context, name, from)
		if s == nil {
			return false
		}
		s.SetText("messaging.system", "kafka")
		s.SetInt("messaging.kafka.offset", int64(line))
		w.traced = append(w.traced, tracedMessage{w.rowsBefore(line), w.rowsBefore(line + 1), s})
		for _, unreadable := range w.decoded.Unreadable {
			if unreadable.Line == line {
				s.Fail(unreadable.Err)
			}
		}
		return true
	})
}

func (w *ScanWorker) rowsBefore(line int) int {
	return sort.Search(w.decoded.Batch.Len, func(row int) bool { return w.decoded.Line(row) >= line })
}

// partFrom returns where a part that starts at a row must end, at stop or before, to keep a traced message apart; and that message's span.
func (w *ScanWorker) partFrom(start, stop int) (int, *span.Span) {
	for _, message := range w.traced {
		if start < message.start {
			return min(stop, message.start), nil
		} else if start < message.end {
			return min(stop, message.end), message.span
		}
	}
	return stop, nil
}
