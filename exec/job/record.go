package job

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/table"
)

const checkpointTag, statusTag = 'c', 's'

// checkpoint is what a commit stores of a job besides its operators' state.
type checkpoint struct {
	Checkpoint
	// Storage is the ID that the job's state and rows are stored under. It is the job's own until a REBUILD.
	Storage uint64 `json:"storage"`
	// Progress is nil for a job that has yet to start.
	Progress *epoch.Progress `json:"progress,omitempty"`
	Finished bool            `json:"finished,omitempty"`

	// Output is a sink's. That of a finished one goes once it has been published.
	Output []byte `json:"output,omitempty"`
	// View and Watermark are a view's.
	View      table.ViewMark `json:"view,omitzero"`
	Watermark int64          `json:"watermark"`
}

// Checkpoint describes one checkpoint of a job.
type Checkpoint struct {
	// Number counts from 1.
	Number  int64     `json:"number"`
	Reason  Reason    `json:"reason"`
	TakenAt time.Time `json:"taken_at"`
	// Duration is from when it was asked for until it had committed. What is stored leaves out the commit itself.
	Duration time.Duration `json:"duration_ns"`
	// Bytes is what it has added to the store. It is zero for one that an earlier process took.
	Bytes int64 `json:"-"`
}

// Reason is why a checkpoint was taken.
type Reason string

// The reasons.
const (
	atStart      Reason = "start"
	AtInterval   Reason = "interval"
	AtFlush      Reason = "flush"
	forDependent Reason = "dependent"
	AtLimit      Reason = "limit"
	AtRound      Reason = "round"
	AtStop       Reason = "stop"
	atRebuild    Reason = "rebuild"
	atEnd        Reason = "end"
)

// flushes reports whether an output may hold nothing back.
func (r Reason) flushes() bool { return r == AtFlush || r == AtStop || r == atEnd }

func noCheckpoint(storage uint64) checkpoint {
	return checkpoint{Storage: storage, Watermark: dataflow.StartOfTime}
}

func (c checkpoint) epoch() uint64 {
	if c.Progress == nil {
		return 0
	}
	return c.Progress.Epoch
}

// status is why a job does not run.
type status struct {
	Paused  bool     `json:"paused,omitempty"`
	Failure *failure `json:"failure,omitempty"`
}

// failure is a lasting fault.
type failure struct {
	catalog.Failure
	// Completed is the last epoch that the job got through.
	Completed uint64 `json:"completed,omitempty"`
}

func keyPrefix(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte{kv.SpaceJobs}, id) }

func put(batch kv.Batch, id uint64, tag byte, record any) {
	value, _ := json.Marshal(record) // these records cannot fail
	batch.Set(append(keyPrefix(id), tag), value)
}

// load leaves record as it is if none is stored.
func load(store *kv.Store, id uint64, tag byte, record any) error {
	return store.Scan(append(keyPrefix(id), tag), func(_, value []byte) error {
		if err := json.Unmarshal(value, record); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "the record of job %d is damaged: %w", id, err)
		}
		return nil
	})
}

// StorePaused has batch pause a job in a store that no engine has open.
func StorePaused(batch kv.Batch, id uint64) { put(batch, id, statusTag, status{Paused: true}) }
