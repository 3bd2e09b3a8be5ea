package maintenance

import (
	"encoding/binary"
	"encoding/json"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/lake/upkeep"
)

// keptRuns is how many of the latest runs the history has.
const keptRuns = 10_000

// Cause is why a task ran.
type Cause string

// The causes.
const (
	ByCondition Cause = "condition"
	ByInterval  Cause = "interval"
	ByVacuum    Cause = "vacuum"
)

// State is how far a run has come.
type State string

// The states. A run is Interrupted by a cancellation, a stop of its job, or a crash.
const (
	Running     State = "running"
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	Interrupted State = "interrupted"
)

// Run is one run of a task.
type Run struct {
	Table string `json:"table"`
	// Job is empty for a VACUUM.
	Job        string      `json:"job,omitempty"`
	Task       upkeep.Task `json:"task"`
	Cause      Cause       `json:"cause"`
	State      State       `json:"state"`
	StartedAt  time.Time   `json:"started_at"`
	FinishedAt time.Time   `json:"finished_at,omitzero"`
	Detail     string      `json:"detail,omitempty"`

	number uint64
}

// History is the stored list of an engine's runs. It is safe for concurrent use.
type History struct {
	store *kv.Store
	kept  uint64

	mu sync.Mutex
	// last is the highest number, or zero until that is needed.
	last    uint64
	running map[uint64]bool
}

// NewHistory returns the history in a store. It reads nothing yet.
func NewHistory(store *kv.Store) *History {
	return &History{store: store, kept: keptRuns, running: map[uint64]bool{}}
}

func runKey(number uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{kv.SpaceUpkeep}, number)
}

// put stores a run. It numbers a new one, which takes the place of the oldest.
func (h *History) put(run *Run) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last == 0 {
		if err := h.store.Scan([]byte{kv.SpaceUpkeep}, func(key, _ []byte) error {
			h.last = binary.BigEndian.Uint64(key[1:])
			return nil
		}); err != nil {
			return err
		}
	}
	if run.number == 0 {
		h.last++
		run.number = h.last
	}
	if delete(h.running, run.number); run.State == Running {
		h.running[run.number] = true
	}
	if run.number+h.kept <= h.last {
		return nil
	}
	batch := h.store.NewBatch()
	value, _ := json.Marshal(run) // it cannot fail
	if batch.Set(runKey(run.number), value); run.number > h.kept {
		batch.Delete(runKey(run.number - h.kept))
	}
	return batch.Commit()
}

// Runs returns the runs, the oldest first.
func (h *History) Runs() (runs []Run, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.store.Scan([]byte{kv.SpaceUpkeep}, func(key, value []byte) error {
		var run Run
		if err := json.Unmarshal(value, &run); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "the history of Iceberg maintenance is damaged: %w", err)
		}
		if run.State == Running && !h.running[binary.BigEndian.Uint64(key[1:])] {
			run.State = Interrupted
		}
		runs = append(runs, run)
		return nil
	})
	return runs, err
}
