package logging

import (
	"context"
	"hash/maphash"
	"log/slog"
	"sync"
	"time"
)

const (
	// period is how often a flood is summarized.
	period = 10 * time.Second
	// A period has room for this many warnings or errors of one kind, and for this many lines that one function prints.
	troubleLines, printedLines = 5, 100
	// maxKinds is how many kinds are told apart. Further ones go by the line of code that logs them.
	maxKinds = 1024
)

// Summary is the message of a line that stands for others. It has their count, and all that the last of them had.
const Summary = "similar lines were left out"

// Limiter summarizes floods. Each line that it is given is either written, or counted in one summary.
//
// Warnings and errors are of one kind if they agree in their message, SQLSTATE, query and function.
// All that a function prints in one query is of one kind. Other lines are never held back.
type Limiter struct {
	seed maphash.Seed

	mu    sync.Mutex
	kinds map[uint64]*kind
	// timer is set while there are kinds.
	timer  *time.Timer
	closed bool
}

// kind is the lines of one kind in the current period.
type kind struct {
	isPrinted bool
	// room is how many more may be written.
	room    int
	leftOut int64
	last    slog.Record
	to      slog.Handler
}

// Limit returns a logger that writes to log, and its limiter, which the caller closes.
func Limit(log *slog.Logger) (*slog.Logger, *Limiter) {
	l := &Limiter{seed: maphash.MakeSeed(), kinds: map[uint64]*kind{}}
	return slog.New(limited{Handler: log.Handler(), limiter: l}), l
}

// Close writes the summaries that are due. Later lines are all written.
func (l *Limiter) Close() {
	l.mu.Lock()
	if l.closed = true; l.timer != nil {
		l.timer.Stop()
	}
	l.mu.Unlock()
	l.endPeriod()
}

// admits reports whether a line is to be written, and counts it if not.
func (l *Limiter) admits(key uint64, isPrinted bool, record slog.Record, to slog.Handler) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return true
	}
	k := l.kinds[key]
	if k == nil && len(l.kinds) >= maxKinds {
		key = maphash.Comparable(l.seed, [2]int64{int64(record.PC), int64(record.Level)})
		k = l.kinds[key]
	}
	if k == nil {
		if k = (&kind{isPrinted: isPrinted, room: troubleLines}); isPrinted {
			k.room = printedLines
		}
		if l.kinds[key] = k; l.timer == nil {
			l.timer = time.AfterFunc(period, l.endPeriod)
		}
	}
	if k.room > 0 {
		k.room--
		return true
	}
	k.leftOut++
	k.last, k.to = record.Clone(), to
	return false
}

// endPeriod writes under the lock, so that no summary comes after Close has returned.
func (l *Limiter) endPeriod() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, k := range l.kinds {
		if k.leftOut > 0 {
			k.summarize()
		}
		// An error that goes on has been seen, and is only counted until a period passes without it.
		if k.leftOut == 0 || k.isPrinted {
			delete(l.kinds, key)
		}
		*k = kind{}
	}
	if l.timer = nil; len(l.kinds) > 0 && !l.closed {
		l.timer = time.AfterFunc(period, l.endPeriod)
	}
}

func (k *kind) summarize() {
	summary := slog.NewRecord(time.Now(), k.last.Level, Summary, k.last.PC)
	summary.AddAttrs(slog.Int64("count", k.leftOut), slog.String("last", k.last.Message))
	for attr := range k.last.Attrs {
		summary.AddAttrs(attr)
	}
	_ = k.to.Handle(context.Background(), summary) // as in slog, a log that fails has nowhere to say so
}

// subject is what a line is about.
type subject struct {
	hash        uint64
	hasFunction bool
}

func (s subject) with(seed maphash.Seed, attr slog.Attr) subject {
	switch attr.Key {
	case Query, QueryID, Function, Revision, SQLState:
		s.hash += maphash.Comparable(seed, [2]string{attr.Key, attr.Value.String()})
		s.hasFunction = s.hasFunction || attr.Key == Function
	}
	return s
}

type limited struct {
	slog.Handler
	limiter *Limiter
	subject subject
}

func (h limited) Handle(ctx context.Context, record slog.Record) error {
	about, seed := h.subject, h.limiter.seed
	for attr := range record.Attrs {
		about = about.with(seed, attr)
	}
	isTrouble, isPrinted := record.Level >= slog.LevelWarn, record.Level == slog.LevelInfo && about.hasFunction
	if isTrouble {
		about.hash += maphash.String(seed, record.Message) + uint64(record.Level)
	}
	if (isTrouble || isPrinted) && !h.limiter.admits(about.hash, isPrinted, record, h.Handler) {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

func (h limited) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.subject = h.subject.with(h.limiter.seed, attr)
	}
	h.Handler = h.Handler.WithAttrs(attrs)
	return h
}

func (h limited) WithGroup(name string) slog.Handler {
	h.Handler = h.Handler.WithGroup(name)
	return h
}
