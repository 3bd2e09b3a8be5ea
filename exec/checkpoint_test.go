package exec

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// committer publishes an epoch's rows once its checkpoint has committed, and crashes after the first epoch that has any.
type committer struct{ pending, published []string }

var errCrash = errors.New("crash")

func (c *committer) Push(b vector.Batch) error {
	c.pending = append(c.pending, formatRows(b)...)
	return nil
}

func (*committer) Advance(int64) error { return nil }

func (c *committer) Barrier(b dataflow.Barrier) error {
	if err := b.State.(*state.Checkpoint).Commit(); err != nil || len(c.pending) == 0 {
		return err
	}
	c.published = c.pending
	return errCrash
}

// resume runs a live query from its last checkpoint until the next one that has output.
func resume(t *testing.T, config Config, query string) []string {
	s := openSession(t, config)
	defer s.engine.Close()
	node, err := parse(query)
	if err != nil {
		t.Fatal(err)
	}
	st := &statement{session: s, node: node}
	if err := s.engine.begin(t.Context(), st); err != nil {
		t.Fatal(err)
	}
	defer s.engine.end(st)
	root, _, err := st.plan(node.(*ast.QueryStatement))
	if err != nil {
		t.Fatal(err)
	}
	job, err := state.OpenJob(s.engine.store, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer job.Close()
	out := &committer{}
	f := st.newFlow(true)
	f.stored = job
	f.graph.NewCheckpoint = func() state.Writer { return job.NewCheckpoint() }
	wait, err := f.start(root, out)
	if err == nil {
		err = wait()
	}
	if !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	return out.published
}

// awaitResumed is await for a query that crashes after each checkpoint, and resumes at any worker count.
func awaitResumed(t *testing.T, random *rand.Rand, data, query string, changes *[]string, want []string) {
	for !slices.Equal(fold(t, *changes), want) {
		config := Config{DataDir: data, Workers: 1 + random.IntN(5), BatchRows: 1 + random.IntN(20), Memory: 1 << (10 + random.IntN(12))}
		*changes = append(*changes, resume(t, config, query+" EMIT CHANGES")...)
	}
}

func TestStateRestoresAtAnyWorkerCount(t *testing.T) {
	for q, query := range updatingQueries {
		t.Run(fmt.Sprint(q), func(t *testing.T) {
			t.Parallel()
			random, dir := rand.New(rand.NewPCG(uint64(q), 3)), t.TempDir()
			reference, data := openSession(t, Config{}), storeEventSource(t, dir)
			followEvents(t, reference, dir)
			var changes []string
			for range 4 {
				writeEvents(t, random, dir, 1, 25)
				awaitResumed(t, random, data, query, &changes, sorted(run(t, reference, query)))
			}
		})
	}
}
