package icebergsink

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
)

type writer struct {
	destination
	// ctx ends the goroutines that tasks counts, at Close.
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	// latest is the table after the last commit.
	latest atomic.Pointer[table.Table]
	layout *layout
	ticket lake.Ticket
	// stage is nil until there is a row for the next commit.
	stage *stage
}

func newWriter(ctx context.Context, to destination, current *table.Table, shape *layout) *writer {
	w := &writer{destination: to, layout: shape, ticket: lake.LastTicket(current, writerName(to.request))}
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.latest.Store(current)
	return w
}

func (w *writer) NewEncoder() connector.Encoder { return &encoder{writer: w} }

// encoder only hands a batch on, as rows are encoded once they have been sorted into files.
type encoder struct {
	writer *writer
	batch  vector.Batch
}

func (e *encoder) Encode(b vector.Batch) error {
	e.batch = vector.Batch{Columns: slices.Clone(b.Columns), Len: b.Len, Weights: slices.Clone(b.Weights)}
	return nil
}

func (e *encoder) Send(context.Context) error {
	b := e.batch
	e.batch = vector.Batch{}
	return e.writer.add(b)
}

func (w *writer) add(b vector.Batch) (err error) {
	if b.Len == 0 {
		return nil
	}
	if w.stage == nil {
		if latest := w.latest.Load(); !w.layout.fits(latest) {
			if w.layout, err = w.layoutOf(latest); err != nil {
				return err
			}
		}
		w.ticket = w.ticket.Next()
		w.stage = newStage(w)
	}
	return w.stage.add(b)
}

func (w *writer) Prepare(context.Context, bool) (connector.Prepared, error) {
	if w.stage == nil {
		return connector.Unstaged{}, nil
	}
	p := &prepared{stage: w.stage}
	w.stage = nil
	return p, nil
}

func (*writer) Holding() bool { return false }

func (w *writer) Close() error {
	w.cancel()
	w.tasks.Wait()
	w.table.Close()
	return nil
}

type prepared struct{ stage *stage }

func (p *prepared) Sync(context.Context) ([]byte, error) {
	if err := p.stage.finish(); err != nil {
		return nil, err
	}
	return json.Marshal(p.stage.commit)
}

func (p *prepared) Publish(ctx context.Context) error {
	w := p.stage.writer
	latest, err := w.publish(ctx, &p.stage.commit)
	if err != nil {
		return err
	}
	w.latest.Store(latest)
	return p.stage.journal.remove()
}
