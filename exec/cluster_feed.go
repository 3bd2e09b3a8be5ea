package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
)

// A view feeds a job that reads it as one stage does the next: its shards write to that job's shuffle topic, in their own
// transactions. They first send the rows that they have, while their own flow stands still, and then every change.

// feedFill is how far a shard has sent its stored rows to a feed.
type feedFill struct {
	shuffle.Cursor
	IsDone bool `json:"done,omitempty"`
}

// addFeeds has each view that a new job's plan reads feed it, and returns their records.
func addFeeds(tx *catalog.Tx, record *catalog.Relation, root plan.Node) (views []*catalog.Relation, _ error) {
	for node, id := range numbered(root) {
		scan, ok := node.(*plan.Scan)
		if !ok {
			continue
		}
		if read, isView := scan.Source.(*clusterView); isView {
			feed := catalog.Feed{Job: record.JobID(), Edge: int(id), Receivers: record.Job.Spread.Inputs[scan.Name].Readers}
			view, err := reviseFeeds(tx, read.record, func(feeds []catalog.Feed) []catalog.Feed { return append(feeds, feed) })
			if views = append(views, view); err != nil {
				return nil, err
			}
		}
	}
	return views, nil
}

// removeFeeds has the views that are left stop feeding jobs that have been dropped, and returns their records.
func removeFeeds(tx *catalog.Tx, dropped []*catalog.Relation) (views []*catalog.Relation, _ error) {
	isDropped := func(feed catalog.Feed) bool {
		return slices.ContainsFunc(dropped, func(r *catalog.Relation) bool { return r.JobID() == feed.Job })
	}
	for _, r := range tx.Relations() {
		if r.Job != nil && r.Job.Spread != nil && slices.ContainsFunc(r.Job.Spread.Feeds, isDropped) {
			view, err := reviseFeeds(tx, r, func(feeds []catalog.Feed) []catalog.Feed { return slices.DeleteFunc(feeds, isDropped) })
			if views = append(views, view); err != nil {
				return nil, err
			}
		}
	}
	return views, nil
}

func reviseFeeds(tx *catalog.Tx, view *catalog.Relation, revise func([]catalog.Feed) []catalog.Feed) (*catalog.Relation, error) {
	return restart(tx, view, func(spread *catalog.Spread) { spread.Feeds = revise(slices.Clone(spread.Feeds)) })
}

// fedColumns returns those that a view sends: its own and, if its readers are to judge its rows, the watermark of each.
func fedColumns(view *catalog.Relation) []types.Type {
	if view.Rows.Unjudged {
		return append(types.OfFields(view.Columns), types.BigInt)
	}
	return types.OfFields(view.Columns)
}

func (r *shardRun) feedSender(feed catalog.Feed) *shuffle.Sender {
	return shuffle.NewFeed(r.job.member.Job(feed.Job).ShuffleTopic(), feed.Edge, r.number, feed.Receivers)
}

// viewLane returns the lane of the shard's rows of a view.
func (r *shardRun) viewLane() *shuffle.View {
	lane := shuffle.NewView(r.job.member.engine.store, r.copy.Prefix(kv.SpaceViews), r.record, r.view.Order.Orders())
	for _, feed := range r.record.Job.Spread.Feeds {
		lane.Feeds = append(lane.Feeds, r.feedSender(feed))
	}
	return lane
}

// fillFeeds sends the stored rows to each feed that lacks them. It is called before the view can change.
func (r *shardRun) fillFeeds() error {
	spread, earlier := r.record.Job.Spread, r.mark.Fills
	if r.number >= spread.Writers {
		return nil
	}
	r.mark.Fills = map[string]feedFill{}
	name := func(feed catalog.Feed) string { return fmt.Sprint(feed.Job, "/", feed.Edge) }
	for _, feed := range spread.Feeds {
		r.mark.Fills[name(feed)] = earlier[name(feed)]
	}
	for _, feed := range spread.Feeds {
		for !r.mark.Fills[name(feed)].IsDone {
			cut := shuffle.NewCut(r.mark.Position.Round, r.spill())
			next, err := r.sendStored(r.feedSender(feed), r.mark.Fills[name(feed)].Cursor, cut)
			if err == nil {
				r.mark.Fills[name(feed)] = next
				err = r.commitMark(cut.Records)
			}
			if cut.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

// sendStored adds the rows after a cursor to a cut, as many as suit one transaction.
func (r *shardRun) sendStored(to *shuffle.Sender, from shuffle.Cursor, cut *shuffle.Cut) (next feedFill, _ error) {
	snapshot := r.job.member.engine.store.Snapshot()
	defer snapshot.Release()
	errEnough := errors.New("enough")
	err := shuffle.ScanView(snapshot, r.copy.Prefix(kv.SpaceViews), from, func(rows [][]byte, after shuffle.Cursor) error {
		b := codec.DecodeRows(types.OfFields(r.record.Columns), len(rows), func(i int) []byte { return rows[i] })
		if r.record.Rows.Unjudged {
			b = b.With(source.NeverLate(b.Len))
		}
		err := to.Push(b, cut)
		if err == nil && cut.Size() >= r.roundBytes() {
			next.Cursor, err = after, errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		to.Cut(cut)
		return next, nil
	}
	// The watermark comes last, since a row that was stored is never late.
	if r.mark.Watermark != nil {
		to.Advance(*r.mark.Watermark)
	}
	to.Seal(cut)
	return feedFill{IsDone: true}, err
}

// fed is the source.Source of a scan of a view, in a shard that the view feeds. It is its own worker.
type fed struct {
	*shuffle.Receiver
	scan *plan.Scan
}

func (fed) MayWait() bool                                    { return true }
func (fed) SavePositions(state.Writer)                       {}
func (f fed) NewWorker(*eval.Context) (source.Worker, error) { return f, nil }

func (f fed) Read(_ context.Context, piece dataflow.Piece, out dataflow.Sink) error {
	var wanted []int
	for _, column := range f.scan.Decoded {
		wanted = append(wanted, column.Index)
	}
	return f.Receiver.Read(piece, func(b vector.Batch) error {
		if f.scan.Arrival == nil {
			return out.Push(b.Pick(wanted))
		}
		return out.Push(source.WithArrival(b.Pick(wanted), b.Columns[len(b.Columns)-1], 0))
	})
}
