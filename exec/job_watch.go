package exec

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/storage/connector"
)

// measureTimeout ends a look at a source's input.
const measureTimeout = 10 * time.Second

// jobWatch is what the engine keeps of a job's sources and its past, through all its runs.
type jobWatch struct {
	mu sync.Mutex
	// sources are by the IDs of their operators.
	sources map[int]*watchedSource
	history []sample
}

type watchedSource struct {
	// name is empty for a leaf that is no relation, such as a path or a series.
	name       string
	operatorID int
	gauge      *source.Gauge
	unread     probe[int64]
}

// watchSources has a job watch the leaves of its plan, which has been numbered, and none of an earlier plan's.
func (f *flow) watchSources() {
	w, sources := &f.statement.job.watch, map[int]*watchedSource{}
	w.mu.Lock()
	defer w.mu.Unlock()
	for node := range f.ids {
		if _, isShared := node.(*plan.SharedScan); isShared || len(node.Inputs()) > 0 {
			continue
		}
		var name string
		if scan, ok := node.(*plan.Scan); ok && scan.Record == "" {
			name = scan.Name
		}
		id := f.operatorID(node)
		if sources[id] = w.sources[id]; sources[id] == nil || sources[id].name != name {
			sources[id] = &watchedSource{name: name, operatorID: id, gauge: source.NewGauge()}
		}
	}
	w.sources = sources
}

// gaugeOf returns nil unless the flow is a job's.
func (f *flow) gaugeOf(leaf plan.Node) *source.Gauge {
	if f.statement.job == nil {
		return nil
	}
	w := &f.statement.job.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sources[f.operatorID(leaf)].gauge
}

// arrived is source.Settings.Arrived.
func (f *flow) arrived(read time.Time) {
	if f.joined != nil {
		f.joined.Arrived(read)
	}
}

// watched returns the job's sources, once for each of its parts.
func (h *jobHandle) watched() (all []*watchedSource) {
	for _, part := range h.parts() {
		part.watch.mu.Lock()
		all = slices.AppendSeq(all, maps.Values(part.watch.sources))
		part.watch.mu.Unlock()
	}
	return all
}

// measureLag starts a look at the input of each of a job's sources that has not just said that it has caught up.
func (s *statement) measureLag() {
	if s.status().state == job.Finished {
		return // its input may be gone
	}
	for _, watched := range s.job.watched() {
		if r := watched.gauge.Read(); r.Unit == "" || r.BehindSince.IsZero() {
			continue
		}
		watched.unread.refresh(func(look func()) { go look() }, func() (int64, error) {
			ctx, cancel := context.WithTimeout(s.ctx, measureTimeout)
			defer cancel()
			return watched.gauge.Measure(ctx)
		})
	}
}

// intake is how one source of a job stands, or all of them.
type intake struct {
	rows int64
	// unit is empty if unread is not known.
	unread int64
	unit   connector.Unit
	// behindSince is zero if nothing waits, and watermark if there is none.
	behindSince, watermark time.Time
}

// add sums the rows, and takes the rest from whichever is further behind.
func (in *intake) add(other intake) {
	since := epoch.Earlier(in.behindSince, other.behindSince)
	if in.unit == "" || other.unit != "" && other.unread > 0 && (in.unread == 0 || other.behindSince.Equal(since)) {
		in.unread, in.unit = other.unread, other.unit
	}
	in.rows, in.behindSince, in.watermark = in.rows+other.rows, since, epoch.Earlier(in.watermark, other.watermark)
}

// read waits for a look at the input until ctx ends.
func (w *watchedSource) read(ctx context.Context) intake {
	r := w.gauge.Read()
	in := intake{unit: r.Unit, behindSince: r.BehindSince, watermark: r.Watermark}
	if r.Unit == "" || r.BehindSince.IsZero() {
		return in
	}
	if unread := w.unread.await(ctx); unread == nil {
		in.unit = ""
	} else if in.unread = *unread; in.unread == 0 {
		in.behindSince = time.Time{}
	}
	return in
}

// jobStatus is how a job stands.
type jobStatus struct {
	queryStatus
	job.Stats
	intake
	written int64
	sources []sourceStatus
	at      time.Time
}

type sourceStatus struct {
	intake
	name string
}

// statusOf waits until ctx ends for the looks that measureLag has started, and for nothing else.
func (s *statement) statusOf(ctx context.Context, j listedJob, relationNames map[uint64]string) jobStatus {
	byName := map[string]intake{}
	add := func(name string, in intake) {
		sum := byName[name]
		sum.add(in)
		byName[name] = sum
	}
	status := jobStatus{queryStatus: s.status()}
	for _, watched := range s.job.watched() {
		if status.state == job.Finished {
			add(watched.name, intake{unit: watched.gauge.Read().Unit})
		} else {
			add(watched.name, watched.read(ctx))
		}
	}
	status.Stats, status.at = j.Stats(), time.Now()
	if operators := s.readMeters(); operators != nil {
		status.written = operators[0].Sent.Rows
		for _, watched := range s.job.watched() {
			// A run opens its sources before it shows its operators.
			if watched.operatorID < len(operators) {
				add(watched.name, intake{rows: operators[watched.operatorID].Sent.Rows})
				operators[watched.operatorID].Sent.Rows = 0 // it has those of all parts
			}
		}
	}
	for id, backlog := range status.Backlogs {
		add(relationNames[id], intake{unread: backlog.Entries, unit: connector.Epochs, behindSince: backlog.Since})
	}
	for name, in := range byName {
		if status.state == job.Finished {
			in = intake{rows: in.rows, unit: in.unit}
		}
		status.sources = append(status.sources, sourceStatus{in, name})
	}
	slices.SortFunc(status.sources, func(a, b sourceStatus) int { return cmp.Compare(a.name, b.name) })
	for _, each := range status.sources {
		status.add(each.intake)
	}
	status.behindSince = epoch.Earlier(status.behindSince, status.Undelivered)
	return status
}

// jobStatuses takes no longer than probePatience, whatever the jobs and their sources are doing.
func (e *Engine) jobStatuses() (all []jobStatus) {
	statements := slices.DeleteFunc(e.runningStatements(), func(s *statement) bool { return e.jobOf(s) == nil })
	for _, s := range statements {
		s.measureLag()
	}
	names := map[uint64]string{}
	for _, r := range e.catalog.Snapshot().Relations() {
		if r.Rows != nil {
			names[r.Rows.ID] = r.Name
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), probePatience)
	defer cancel()
	for _, s := range statements {
		if j := e.jobOf(s); j != nil {
			all = append(all, s.statusOf(ctx, j, names))
		}
	}
	return all
}
