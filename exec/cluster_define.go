package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/cluster"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/kafka"
	"github.com/millrace-sql/millrace/storage/objectstore"
	"github.com/millrace-sql/millrace/storage/state"
)

// shardsOption has no effect outside a cluster, so that one script serves both.
const shardsOption = "shards"

// shardsOf returns the value of a job's option, or zero for the default.
func shardsOf(set *options.Set) int {
	return options.Get(set, shardsOption, 0, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > state.Groups {
			return 0, fmt.Errorf("expected a number from 1 to %d", state.Groups)
		}
		return n, nil
	})
}

// admitInCluster refuses a statement of a kind that no cluster can run.
func admitInCluster(node ast.Statement) error {
	switch n := node.(type) {
	case *ast.CreateTable:
		return shuffle.Refusal("a table", "its rows would be on one server").WithHint("Keep them in a Kafka topic, and read that as a source with a PRIMARY KEY.")
	case *ast.CreateMaintenance:
		return shuffle.Refusal("a maintenance", "it cannot be fenced").WithHint("Run it on an engine of its own, or schedule VACUUM ICEBERG.")
	case *ast.Backup:
		return shuffle.Refusal("BACKUP", "a server has only copies").WithHint("Back up the cluster's topics and its bucket.")
	case *ast.AlterJob:
		if n.Action == ast.RebuildJob {
			return shuffle.Refusal("REBUILD", "its shards cannot swap their results at once").WithHint("Create the job again under another name, and then drop this one.")
		}
	case *ast.CreateSource:
		if bind.Options(n.Options).String("connector", "") == "stdin" {
			return shuffle.Refusal("a source on standard input", "only one server has that")
		}
	}
	return nil
}

// checkShared refuses a record that names a place which only this server has.
func checkShared(r *catalog.Relation) error {
	places := []string{r.Path}
	for _, place := range r.Places {
		places = append(places, place)
	}
	for _, place := range places {
		if place != "" && !objectstore.IsURL(place) {
			return shuffle.Refusal(fmt.Sprintf("the local path %q", place), "other servers cannot reach it").WithHint("Use Kafka, or a path that starts with s3://.")
		}
	}
	for _, file := range r.Uses.Files {
		if err := checkShared(file); err != nil {
			return err
		}
	}
	return nil
}

// checkInCluster is the last check of a record, whose functions the statement holds.
func (s *statement) checkInCluster(r *catalog.Relation) error {
	if s.session.engine.cluster == nil {
		return nil
	}
	return cmp.Or(checkShared(r), s.pins.Verify())
}

// newJobID returns an ID that no other job has had, on any server. It is above those of the jobs that there are, whatever the clocks say.
func (m *member) newJobID() uint64 {
	const randomBits = 20
	least := uint64(time.Now().UnixMilli())
	for _, r := range inOrderOfCreation(m.engine.catalog.Snapshot().Relations()) {
		least = max(least, r.JobID()>>randomBits+1)
	}
	return least<<randomBits | rand.Uint64N(1<<randomBits) //nolint:gosec // it need only differ
}

// createInCluster stores a job that runner has planned. Its shards then start on whichever servers they are assigned to.
func (s *statement) createInCluster(how creation, runner *statement, binder *bind.Binder, record *catalog.Relation, view *physical.View, shards int) error {
	m := s.session.engine.cluster
	defer context.AfterFunc(s.ctx, func() { runner.cancel(nil) })()
	if err := cmp.Or(checkShared(record), s.pins.Restore(record.Job.Pins)); err != nil {
		return cmp.Or(runner.pins.Verify(), err)
	}
	if err := runner.spread(record, view, shards); err != nil {
		return err
	}
	var views []*catalog.Relation
	how.also = func(tx *catalog.Tx) (err error) {
		views, err = addFeeds(tx, record, view.Root)
		return err
	}
	topics, created := m.Job(record.JobID()), false
	err := topics.Create(s.ctx, record.Job.Spread.Shards)
	if err == nil {
		created, err = s.putRelation(how, record, binder)
	}
	// If the outcome is not known, the topics may be needed.
	if !created && !errors.Is(err, cluster.ErrOutcomeUnknown) {
		_ = topics.Delete(context.WithoutCancel(s.ctx)) // they are empty
	}
	if !created {
		return err
	}
	if err := m.awaitChange(s.ctx, views); err != nil {
		return err
	}
	return m.evenOut(s.ctx, views)
}

// evenOut has views that were paused within a round finish it, since their readers take only whole ones.
func (m *member) evenOut(ctx context.Context, views []*catalog.Relation) error {
	for _, view := range views {
		if spread := view.Job.Spread; spread.Paused && spread.Failure == nil {
			answers, err := m.askAsOfOneRound(ctx, view, false)
			if err != nil {
				return sqlerr.From(err).Within("the job is created, and waits for %s", view)
			}
			answers.close()
		}
	}
	return nil
}

// spread checks that a cluster can run a job, and notes how in its record.
func (s *statement) spread(record *catalog.Relation, view *physical.View, shards int) (err error) {
	spread, most := &catalog.Spread{Inputs: map[string]catalog.SpreadInput{}}, 0
	plan.Walk(view.Root, func(node plan.Node) {
		scan, ok := node.(*plan.Scan)
		if !ok || err != nil {
			return
		}
		switch source := scan.Source.(type) {
		case *clusterView:
			if scan.Preload {
				err = shuffle.Refusal("a lookup in a materialized view", "every shard would need all its rows").WithHint("Look rows up in its source, or join it without FOR SYSTEM_TIME.")
			}
			writers := source.record.Job.Spread.Writers
			spread.Inputs[scan.Name], most = catalog.SpreadInput{Readers: writers}, max(most, writers)
		case connector.Divisible:
			var input catalog.SpreadInput
			input.Readers, input.Origin, err = source.Survey(s.ctx)
			spread.Inputs[scan.Name], most = input, max(most, input.Readers)
		}
	})
	if err != nil {
		return err
	}
	spread.Shards, record.Job.Spread = cmp.Or(shards, min(max(most, 1), state.Groups)), spread
	for name, input := range spread.Inputs {
		input.Readers = min(input.Readers, spread.Shards)
		spread.Inputs[name] = input
	}
	stages, err := stagesOf(record, view)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(stages.Scans, func(scan *plan.Scan) bool { return spread.Inputs[scan.Name].Readers > 0 }) {
		return shuffle.Refusal("a job that reads no Kafka source and no materialized view", "servers divide a job by the partitions of its topics")
	}
	spread.Shards, spread.Writers = stages.Shards(), stages.Writers
	if create, isSink := s.node.(*ast.CreateSink); isSink {
		_, err = s.openDirect(create, record, true)
	}
	return err
}

func stagesOf(record *catalog.Relation, view *physical.View) (*shuffle.Stages, error) {
	spread := record.Job.Spread
	readers := func(scan *plan.Scan) int { return max(1, spread.Inputs[scan.Name].Readers) }
	return shuffle.Divide(view.Root, spread.Shards, len(view.Order) > 0, readers)
}

// openDirect returns the output of a sink in a cluster.
func (s *statement) openDirect(create *ast.CreateSink, record *catalog.Relation, mayCreate bool) (*shuffle.Sink, error) {
	destination, err := destinationOf(s.newBinder(), create, record)
	if err != nil {
		return nil, err
	}
	const why = "a shard's output commits in one Kafka transaction with its state"
	name := bind.Options(create.Options).String("connector", "")
	to, err := kafka.OpenDirect(s.ctx, destination.Sink, s.session.Zone(), s.session.engine.cluster.KafkaID, mayCreate)
	switch {
	case errors.Is(err, kafka.ErrOtherCluster):
		return nil, shuffle.Refusal("a sink on other brokers than those of --brokers", why)
	case err == nil && to == nil && name != "blackhole":
		return nil, shuffle.Refusal(fmt.Sprintf("a sink with the connector %q", name), why).WithHint("Write to Kafka, and have an engine of its own copy the topic on.")
	}
	return &shuffle.Sink{To: to, Events: destination.Events}, err
}

// checkSinkChange is for a sink that is to become record, which create defines.
func (s *statement) checkSinkChange(alter *ast.AlterOptions, create *ast.CreateSink, record *catalog.Relation) error {
	if i := slices.IndexFunc(alter.Options, func(o ast.Option) bool { return o.Name == shardsOption }); i >= 0 {
		return shuffle.Refusal("a change of shards", "a job's state is divided by their number").At(alter.Options[i].Pos)
	}
	_, err := s.openDirect(create, record, true)
	return err
}

// change commits edit, and has the jobs of records start again from what it leaves, as revise says. It returns when every shard has.
func (m *member) change(ctx context.Context, records []*catalog.Relation, edit func(*catalog.Tx) error, revise func(*catalog.Spread)) error {
	var changed []*catalog.Relation
	err := m.engine.catalog.Update(func(tx *catalog.Tx) error {
		if err := edit(tx); err != nil {
			return err
		}
		for _, r := range records {
			next, err := restart(tx, r, revise)
			if changed = append(changed, next); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return m.awaitChange(ctx, changed)
}

// awaitChange returns when every shard of some jobs runs from their records, or later ones. They are changed whether or not it waits.
func (m *member) awaitChange(ctx context.Context, records []*catalog.Relation) error {
	for _, r := range records {
		if late := m.onEveryShard(ctx, r, false); late != nil && ctx.Err() == nil && m.job(r.JobID()) != nil {
			return sqlerr.From(late).Within("the change is made, and %s is yet to take it up", r)
		}
	}
	return nil
}

func clearFailure(spread *catalog.Spread) { spread.Failure = nil }

// restart gives a job its next generation.
func restart(tx *catalog.Tx, r *catalog.Relation, revise func(*catalog.Spread)) (*catalog.Relation, error) {
	current := tx.Relation(r.Name)
	if current == nil || current.Job == nil || current.JobID() != r.JobID() {
		return nil, epoch.Dropped(r)
	}
	next, settings, spread := *current, *current.Job, *current.Job.Spread
	next.Job, settings.Spread, spread.Generation = &settings, &spread, spread.Generation+1
	revise(&spread)
	tx.PutRelation(&next)
	return &next, nil
}

func (m *member) setPaused(ctx context.Context, record *catalog.Relation, paused bool) error {
	return m.change(ctx, []*catalog.Relation{record}, func(*catalog.Tx) error { return nil }, func(spread *catalog.Spread) {
		if spread.Paused = paused; !paused {
			clearFailure(spread)
		}
	})
}

// fail stops a job on every server, unless it has been changed since the record that the failure came of.
func (m *member) fail(record *catalog.Relation, failure error) error {
	return untilInOrder(func() error {
		return m.engine.catalog.Update(func(tx *catalog.Tx) error {
			if now := tx.Relation(record.Name); now == nil || now.Job == nil || now.JobID() != record.JobID() || now.Job.Spread.Generation != record.Job.Spread.Generation {
				return nil
			}
			_, err := restart(tx, record, func(spread *catalog.Spread) { spread.Failure = new(catalog.FailureOf(failure)) })
			return err
		})
	})
}

// deleteJobs frees what jobs that have been dropped have in Kafka and in the bucket, once the views that fed them have stopped that.
func (s *statement) deleteJobs(dropped, feeders []*catalog.Relation) {
	m := s.session.engine.cluster
	_ = m.awaitChange(s.ctx, feeders) // one that is late fails to commit, and then starts again
	for _, r := range dropped {
		if err := m.Job(r.JobID()).Delete(s.ctx); err != nil {
			s.warn(fmt.Sprintf("%s is dropped, and some of its state is left: %s", r, sqlerr.From(err).Message))
		}
	}
}
