package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/storage/connector"
)

const (
	pollInterval = 10 * time.Millisecond
	// idleReport is how often a follower with nothing to read says so.
	idleReport = 200 * time.Millisecond
	// listingShare keeps the listing of a large directory to a small part of a core.
	listingShare       = 50
	maxListingInterval = time.Second
	// rotationGrace is how long a file that left the listing is watched after its
	// last change: its writer goes on until it is told to reopen the name.
	rotationGrace = 3 * time.Second
	maxOpenFiles  = 64
	// maxOpenCompressed is low since each holds megabytes, and closing one loses its place.
	maxOpenCompressed = 2
)

// tail is a followed file.
type tail struct {
	*cursor
	modified time.Time // as the file system has it
	changed  time.Time // when the follower last saw it change
	// announced says that its partition is open.
	announced bool
	queued    bool
	listed    bool
	// rotated says that it was renamed or removed, so that no more rows are expected.
	// Its partition is then open only while there are rows to read.
	rotated bool
	// expired says that it is read for the last time.
	expired bool
	// after is the generation of the file that was before it, when both had a backlog at the start.
	after *tail
}

// follower reads files as they grow, appear and rotate.
type follower struct {
	*query
	grace time.Duration

	tails  map[identity]*tail
	names  map[string]bool // the partition names in use; a file keeps its own, so that it has one stored position
	open   []*tail         // those with a descriptor, the least recently read first
	queue  []*tail         // those that may have rows, in the order of their turns
	events events

	nextPoll, nextListing time.Time
	caughtUp              bool // the last event was CaughtUp
	listingIsCheap        bool
	hurried               atomic.Bool
	// successorWaits says that the last listing held a new file back, and successorDue that it may now be taken.
	successorWaits, successorDue bool
}

func newFollower(q *query, files []entry) (connector.Reader, error) {
	cursors, err := q.cursors(files)
	if err != nil {
		return nil, err
	}
	f := &follower{query: q, grace: rotationGrace, tails: map[identity]*tail{}, names: map[string]bool{}}
	for _, c := range cursors {
		f.names[c.partition] = true
		f.track(c).rotated = !isNameOf(c.partition, c.path)
	}
	chain(slices.Clone(f.queue))
	return f, nil
}

func (f *follower) Next(ctx context.Context) (connector.Event, error) {
	report := time.Now().Add(idleReport)
	polledAgain := false // CaughtUp is reported only after one more look
	for len(f.events) == 0 {
		var err error
		switch now := time.Now(); {
		case ctx.Err() != nil:
			err = ctx.Err()
		case !now.Before(f.nextPoll):
			err = f.poll(ctx, !now.Before(f.nextListing))
		case len(f.queue) > 0:
			err = f.takeTurn()
		case f.successorDue:
			err = f.poll(ctx, true)
		case f.caughtUp && now.Before(report) && !polledAgain && !f.hurried.Load():
			time.Sleep(f.nextPoll.Sub(now))
		case !polledAgain:
			polledAgain, err = true, f.poll(ctx, f.hurried.Swap(false) || !now.Before(f.nextListing) || f.listingIsCheap)
		default:
			f.events.push(connector.Event{Kind: connector.CaughtUp})
		}
		if err != nil {
			return connector.Event{}, err
		}
	}
	event := f.events.pop()
	f.caughtUp = event.Kind == connector.CaughtUp
	return event, nil
}

// Hurry implements connector.Hurrier.
func (f *follower) Hurry() { f.hurried.Store(true) }

func (f *follower) Close() error {
	for _, t := range f.open {
		t.close()
	}
	return nil
}

// poll queues the files that have changed. Without a listing it sees only those that are open.
func (f *follower) poll(ctx context.Context, list bool) error {
	started := time.Now()
	if list {
		files, err := f.tree.list(ctx)
		if err == nil && f.lacksListed(files) {
			// A listing takes time, so a file that is renamed meanwhile is in it under neither name.
			files, err = f.tree.list(ctx)
		}
		if err != nil {
			return err
		}
		f.successorDue = false
		f.reconcile(files)
		cost := time.Since(started)
		f.nextListing, f.listingIsCheap = started.Add(min(listingShare*cost, maxListingInterval)), cost < time.Millisecond
	}
	for _, t := range f.open {
		if list && t.listed {
			continue
		}
		info, err := t.file.(*os.File).Stat()
		if err != nil {
			return ioError(t.path, err)
		}
		f.observe(t, info)
	}
	f.nextPoll = time.Now().Add(pollInterval)
	return nil
}

// lacksListed reports whether a file of the last listing is not among files.
func (f *follower) lacksListed(files []entry) bool {
	missing := 0
	for _, t := range f.tails {
		if t.listed {
			missing++
		}
	}
	for _, file := range files {
		if t := f.tails[identityOf(file.path, file.info)]; t != nil && t.listed {
			missing--
		}
	}
	return missing > 0
}

// reconcile compares a listing with the files being followed.
func (f *follower) reconcile(files []entry) {
	listed := make(map[identity]entry, len(files))
	for _, file := range files {
		listed[identityOf(file.path, file.info)] = file
	}
	draining, dirs := false, directories{}
	for id, t := range f.tails {
		file, ok := listed[id]
		if ok && file.path != t.path && t.file == nil && !t.mayBe(file) {
			f.forget(t)
			continue
		}
		if ok && file.path != t.path || !ok && t.listed {
			t.rotated, t.changed = true, time.Now()
			f.enqueue(t)
		}
		if !ok && t.listed && t.file == nil {
			if renamed, found := dirs.findRenamed(t.path, id); found && t.mayBe(renamed) {
				t.path = renamed.path
				f.observe(t, renamed.info)
			}
		}
		if t.listed = ok; ok {
			t.path, t.expired = file.path, false
			f.observe(t, file.info)
		} else if time.Since(t.changed) >= f.grace {
			t.expired = true
			f.enqueue(t)
		}
		draining = draining || t.rotated && t.queued && t.announced
	}
	f.successorWaits = false
	for _, file := range files {
		switch {
		case f.tails[identityOf(file.path, file.info)] != nil:
		case draining && f.names[file.path]: // the rest of a rotated file comes first
			f.successorWaits = true
		default:
			f.track(newCursor(f.query, freeName(file.path, f.names), file))
		}
	}
}

func (f *follower) track(c *cursor) *tail {
	t := &tail{cursor: c, listed: true, changed: time.Now()}
	f.tails[c.at.File] = t
	f.announce(t, c.at.Lines)
	f.enqueue(t)
	return t
}

func (f *follower) observe(t *tail, info fs.FileInfo) {
	if info.Size() != t.size || !info.ModTime().Equal(t.modified) {
		t.size, t.modified, t.changed, t.expired = info.Size(), info.ModTime(), time.Now(), false
		f.enqueue(t)
	}
}

func (f *follower) enqueue(t *tail) {
	if !t.queued {
		t.queued, f.queue = true, append(f.queue, t)
	}
}

// takeTurn reads one chunk of the file that has waited longest.
func (f *follower) takeTurn() error {
	t := f.queue[0]
	t.queued, f.queue = false, f.queue[1:]
	if t.waits() || !f.makeRoom(t) {
		f.enqueue(t)
		return nil
	}
	end, linesBefore := stillWriting, t.at.Lines
	if t.expired {
		end = maybeWriting
	}
	event, ok, err := t.next(end)
	if t.file != nil {
		f.open = append(f.open, t)
	}
	switch {
	case errors.Is(err, errMoved) && !t.expired:
		t.modified = time.Time{} // the next listing that finds it gives it another turn
		f.rest(t)
	case errors.Is(err, errChanged):
		if found, err := f.followCopy(t); found || err != nil {
			return err
		}
		f.forget(t)
	case err == nil && !ok && t.expired:
		f.forget(t)
	case err != nil:
		return err
	case ok:
		f.announce(t, linesBefore)
		if event.Partition = t.partition; t.partition != t.path {
			event.File = firstName(t.partition)
		}
		f.events.push(event)
		f.enqueue(t)
	default:
		f.rest(t)
	}
	return nil
}

// forget stops following a file. If it is still there, a listing takes it as a new one.
func (f *follower) forget(t *tail) {
	f.endPartition(t)
	f.closeTail(t)
	if t.queued {
		f.queue = slices.DeleteFunc(f.queue, func(other *tail) bool { return other == t })
	}
	delete(f.names, t.partition)
	delete(f.tails, t.at.File)
	f.successorDue = true
}

// rest puts aside a file that has no more rows now.
func (f *follower) rest(t *tail) {
	if t.rotated || t.whole {
		f.endPartition(t)
	}
	if t.holdsMuch() {
		f.closeTail(t)
	}
	f.successorDue = f.successorDue || f.successorWaits
}

// makeRoom reports whether t may hold a descriptor, and closes another file if
// that is needed. It takes t off the list of open files for the length of its turn.
func (f *follower) makeRoom(t *tail) bool {
	if t.file != nil {
		f.open = slices.DeleteFunc(f.open, func(other *tail) bool { return other == t })
		return true
	}
	compressed := 0
	for _, other := range f.open {
		if other.holdsMuch() {
			compressed++
		}
	}
	if t.holdsMuch() && compressed >= maxOpenCompressed {
		return false
	}
	if len(f.open) >= maxOpenFiles {
		// A removed file can be read only through its descriptor, so it goes last.
		i := slices.IndexFunc(f.open, func(other *tail) bool { return !other.holdsMuch() && other.listed })
		f.closeTail(f.open[max(i, 0)])
	}
	return true
}

func (f *follower) closeTail(t *tail) {
	t.close()
	f.open = slices.DeleteFunc(f.open, func(other *tail) bool { return other == t })
}

func (f *follower) announce(t *tail, linesBefore int64) {
	if !t.announced {
		t.announced = true
		f.events.push(t.opened(linesBefore))
	}
}

func (f *follower) endPartition(t *tail) {
	if t.announced {
		t.announced = false
		f.events.push(t.ended())
	}
}
