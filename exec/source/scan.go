package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
)

// scan reads a connector. Workers decode its chunks in parallel, so what depends on
// all that came before is done in two short steps that keep the order: the
// watermark, in turns before any row is filtered, and the line numbers, in Finish.
type scan struct {
	node     *plan.Scan
	settings Settings
	reader   connector.Reader
	// unwrap is set if the scan has an envelope.
	unwrap func(connector.Decoder) connector.Decoder

	// lastTurn is closed when the latest piece has had its turn at the tracker.
	lastTurn chan struct{}
	tracker  *tracker
	// tracking keeps the reader from the tracker while a piece has its turn.
	tracking   sync.Mutex
	restored   map[string]progress
	hadData    bool
	caughtUp   bool
	lineCounts lineCounts

	// The rest belongs to Finish.
	partitions map[string]*progress
	changed    map[string]bool
	watermark  int64
	ended      bool
}

// piece is an event, and what its worker found.
type piece struct {
	connector.Event
	// read is when the reader gave it. It is set only for a job.
	read                    time.Time
	turn, passed            chan struct{}
	slowStart               bool
	linesBefore, linesAfter *lineCount

	lines   int
	hasRows bool
	// unit and absolute are those of connector.Decoded.
	unit                        string
	absolute                    bool
	rejected                    []rejectedRow
	partitionWatermark, overall int64
}

type rejectedRow struct {
	reason Reason
	line   int // within the chunk
	data   string
	err    *sqlerr.Error
}

// restoreScan returns a scan without a reader, and the request that resumes it.
func restoreScan(n *plan.Scan, settings Settings) (_ *scan, _ connector.Request, err error) {
	s := &scan{
		node: n, settings: settings,
		partitions: map[string]*progress{}, changed: map[string]bool{}, lineCounts: newLineCounts(n),
	}
	request := connector.Request{Live: settings.Live, ChunkBytes: settings.ChunkBytes, Warn: settings.Warn}
	request.Metadata = connectorMetadata(n)
	if origin := settings.Origin; origin != nil {
		request.Job = &connector.Job{Name: settings.JobName, Origin: func(proposed []byte) ([]byte, error) { return origin(n.Name, proposed) }}
	}
	for _, column := range n.Decoded {
		request.Columns = append(request.Columns, column.Index)
	}
	s.restored, s.watermark, err = restore(settings.Scope)
	resumeAt(&request, s.restored)
	return s, request, err
}

func openScan(ctx context.Context, n *plan.Scan, settings Settings) (_ *scan, err error) {
	s, request, err := restoreScan(n, settings)
	if err != nil {
		return nil, err
	}
	request.Zone = settings.Eval.Env.Zone
	defer func() {
		if err == nil {
			settings.Gauge.restored(s, request.Job)
		}
	}()
	if n.Arrival != nil && n.Watermark != nil {
		s.tracker, s.lastTurn = newTracker(n.Watermark.IdleTimeout), make(chan struct{})
		s.tracker.combined, s.tracker.siblings = s.watermark, settings.Siblings
		close(s.lastTurn)
		if settings.TakesTurns {
			request.Reached = s.reached
		}
	}
	// What has ended is not opened again: its input may be gone.
	if s.watermark == dataflow.EndOfTime {
		s.reader = endedReader{}
		return s, nil
	}
	if n.Envelope != nil {
		request, s.unwrap = n.Envelope.Unwrap(ctx, request)
	}
	s.reader, err = n.Source.Open(ctx, request)
	return s, err
}

func (s *scan) isPaced() bool {
	_, paced := s.node.Source.(connector.Paced)
	return paced
}

func (s *scan) Options() dataflow.SourceOptions {
	paced := s.isPaced()
	_, isBacklog := s.node.Source.(connector.Backlog)
	return dataflow.SourceOptions{
		Fills:   paced || isBacklog && s.settings.CatchesUp,
		Workers: s.settings.Workers, Live: s.settings.Live, Preload: s.node.Preload,
		Paced: paced && s.settings.Live, Aligned: !paced && s.tracker != nil,
	}
}

func (s *scan) Hurry() {
	if hurrier, ok := s.reader.(connector.Hurrier); ok {
		hurrier.Hurry()
	}
}

func (s *scan) Stop(ended bool) {
	s.ended = s.ended || ended
	s.settings.Gauge.stopped(ended)
	if abandoner, ok := s.reader.(connector.Abandoner); ok {
		abandoner.Abandon()
	}
}

// endedReader reads a source that an earlier run has read to its end.
type endedReader struct{}

func (endedReader) Next(context.Context) (connector.Event, error) { return connector.Event{}, io.EOF }
func (endedReader) NewDecoder() connector.Decoder                 { return nil }
func (endedReader) Close() error                                  { return nil }

func (s *scan) Close() error { return s.reader.Close() }

func (s *scan) MayWait() bool {
	_, paced := s.node.Source.(connector.Paced)
	return s.caughtUp || paced && s.settings.Live
}

func (s *scan) Next(ctx context.Context) (dataflow.Piece, error) {
	event, err := s.reader.Next(ctx)
	if err != nil {
		return nil, err
	}
	s.caughtUp = event.Kind == connector.CaughtUp
	p := &piece{Event: event, partitionWatermark: dataflow.StartOfTime, overall: dataflow.StartOfTime}
	if s.settings.Gauge != nil {
		p.read = time.Now()
	}
	if event.Kind == connector.PartitionData {
		p.slowStart, s.hadData = s.settings.SlowStart && !s.hadData, true
	}
	if s.lineCounts != nil {
		s.chainLines(p)
	}
	if s.tracker != nil {
		p.turn, p.passed = s.lastTurn, make(chan struct{})
		s.lastTurn = p.passed
	}
	return p, nil
}

// takeTurn tells the tracker of p, whose rows set the given watermark, after every
// earlier piece has. It returns the watermark that p's first row arrives under.
func (s *scan) takeTurn(ctx context.Context, p *piece, watermark int64) (start int64, _ error) {
	select {
	case <-p.turn:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	defer close(p.passed)
	s.tracking.Lock()
	defer s.tracking.Unlock()
	switch now := time.Now(); p.Kind {
	case connector.PartitionOpened:
		s.tracker.open(p.Partition, s.opening(p.Event).watermark, now)
	case connector.PartitionData:
		start, p.partitionWatermark = s.tracker.observe(p.Partition, watermark, now)
		if p.Unordered {
			start = s.tracker.combined
		} else if !p.Backfill {
			s.tracker.combine(now)
		}
	case connector.PartitionEnded:
		s.tracker.end(p.Partition, now)
	case connector.CaughtUp, connector.EpochEnded:
		s.tracker.caughtUp(now)
	case connector.PartitionCaughtUp:
		s.tracker.partitionCaughtUp(p.Partition, now)
	}
	p.overall = s.tracker.combined
	return start, nil
}

// reached is connector.Request.Reached.
func (s *scan) reached(partition string) int64 {
	s.tracking.Lock()
	defer s.tracking.Unlock()
	if p := s.tracker.partitions[partition]; p != nil {
		return p.watermark
	}
	return dataflow.StartOfTime
}

// opening returns where a partition stands when it opens. One that resumes has lines before it.
func (s *scan) opening(event connector.Event) progress {
	if p, ok := s.restored[event.Partition]; ok && event.LinesBefore > 0 {
		p.lines = max(p.lines, event.LinesBefore) // a rotated file that opens again is past its checkpoint; a table only says that it resumes
		return p
	}
	return progress{lines: event.LinesBefore, watermark: dataflow.StartOfTime}
}

func (s *scan) Finish(finished dataflow.Piece) (dataflow.Progress, error) {
	p := finished.(*piece)
	switch p.Kind {
	case connector.PartitionOpened:
		opening := s.opening(p.Event)
		// Another file has taken the name, so the rows that were read under it are out of reach.
		if earlier := s.earlier(p.Partition); p.LinesBefore == 0 && earlier.position != nil {
			if opening.replaced = true; s.partitions[p.Partition] == nil && !p.IsNew {
				s.settings.Warn(p.Partition + " was truncated or replaced while the job was stopped, and is read from its start")
			}
		} else {
			opening.position, opening.replaced = earlier.position, earlier.replaced
		}
		opening.ended, s.partitions[p.Partition], s.changed[p.Partition] = false, &opening, true
	case connector.PartitionData:
		at := s.partitions[p.Partition]
		if err := s.report(p, at.lines); err != nil {
			return dataflow.Progress{}, err
		}
		at.position, at.lines, at.watermark = p.Position, at.lines+int64(p.lines), p.partitionWatermark
		s.changed[p.Partition] = true
	case connector.PartitionEnded:
		if s.settings.Scope.Stored == nil {
			delete(s.partitions, p.Partition)
			delete(s.changed, p.Partition)
		} else {
			s.partitions[p.Partition].ended, s.changed[p.Partition] = true, true
		}
	case connector.WatermarkReached:
		p.overall = p.Watermark
	}
	moved := p.Kind == connector.PartitionData || p.overall > s.watermark
	s.watermark = max(s.watermark, p.overall)
	if s.settings.Gauge.finished(s, p); p.hasRows && s.settings.Gauge != nil && !s.isPaced() {
		s.settings.Arrived(p.read)
	}
	return dataflow.Progress{Watermark: s.watermark, Moved: moved, CaughtUp: p.Kind == connector.CaughtUp, MoreToCome: p.MoreToCome, Epoch: p.Epoch}, nil
}

// report sets aside the rows that p rejected, or fails on one that may not be skipped.
func (s *scan) report(p *piece, linesBefore int64) error {
	if p.absolute {
		linesBefore = 0
	}
	slices.SortStableFunc(p.rejected, func(a, b rejectedRow) int { return cmp.Compare(a.line, b.line) })
	for _, row := range p.rejected {
		origin := fmt.Sprintf("%s:%d", p.Partition, linesBefore+int64(row.line))
		if row.reason == Malformed {
			s.settings.Meter.CountUnreadable()
		}
		if row.reason == Malformed && !s.node.SkipUnreadable {
			err := row.err.Within("could not read %s %d of %s", cmp.Or(p.unit, "line"), linesBefore+int64(row.line), p.Partition)
			hint := err.Hint
			if !strings.Contains(hint, "on_error") {
				hint = strings.TrimSpace(hint + " With the option on_error = 'skip', such rows go to sys.rejected_rows.")
			}
			detail := fmt.Sprintf("%s: %.200s\n%s", origin, strings.ToValidUTF8(row.data, "\ufffd"), err.Detail)
			return err.WithDetail("%s", strings.TrimSpace(detail)).WithHint("%s", hint)
		}
		s.settings.Reject(Rejection{Reason: row.reason, Origin: origin, Message: row.err.Message, Data: row.data})
	}
	return nil
}
