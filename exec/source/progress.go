package source

import (
	"context"
	"maps"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/state"
)

// progress is how far a partition has been read. It is stored under the partition's name, as a row of its fields.
type progress struct {
	position         []byte
	lines, watermark int64
	// replaced says that the name was another partition's before, and ended that this one has no more rows.
	replaced, ended bool
}

// wholeSource is the name under which the source's own watermark is stored. No partition has it.
// It is EndOfTime once the source has ended.
const wholeSource = ""

func (p progress) encode() []byte {
	row := codec.AppendValue(nil, types.Bytea, types.NewString(string(p.position)))
	row = codec.AppendValue(codec.AppendValue(row, types.BigInt, types.NewInt(p.lines)), types.BigInt, types.NewInt(p.watermark))
	return codec.AppendValue(codec.AppendValue(row, types.Boolean, types.NewBool(p.replaced)), types.Boolean, types.NewBool(p.ended))
}

func decodeProgress(row []byte) progress {
	var fields [5]types.Datum
	for i := range fields {
		fields[i], row = codec.ReadValue(row)
	}
	return progress{append([]byte(nil), fields[0].Bytes...), fields[1].Int(), fields[2].Int(), fields[3].Bool(), fields[4].Bool()}
}

// restore returns what a scan's checkpoints have saved.
func restore(scope state.Scope) (partitions map[string]progress, watermark int64, err error) {
	partitions, watermark = map[string]progress{}, dataflow.StartOfTime
	err = scope.Restore(func(key, value []byte) error {
		if p := decodeProgress(value); string(key) == wholeSource {
			watermark = p.watermark
		} else {
			partitions[string(key)] = p
		}
		return nil
	})
	return partitions, watermark, err
}

// resumeAt has a request go on from where partitions stand.
func resumeAt(request *connector.Request, partitions map[string]progress) {
	request.Positions, request.Lines = map[string][]byte{}, map[string]int64{}
	for name, p := range partitions {
		if p.position != nil {
			request.Positions[name], request.Lines[name] = p.position, p.lines
		}
		if !p.ended {
			request.Unfinished = append(request.Unfinished, name)
		}
	}
}

// earlier returns where a partition of the given name last stood.
func (s *scan) earlier(name string) progress {
	if p := s.partitions[name]; p != nil {
		return *p
	}
	return s.restored[name]
}

func (s *scan) Checkpoint(w state.Writer) {
	if committer, ok := s.reader.(connector.Committer); ok && len(s.changed) > 0 {
		positions := map[string][]byte{}
		for name := range s.changed {
			positions[name] = s.partitions[name].position
		}
		w.AfterCommit(func() { committer.Committed(positions) })
	}
	for name := range s.changed {
		s.settings.Scope.Put(w, []byte(name), s.partitions[name].encode())
	}
	if clear(s.changed); s.ended {
		s.watermark = dataflow.EndOfTime
	}
	s.settings.Scope.Put(w, []byte(wholeSource), progress{watermark: s.watermark}.encode())
}

func (s *scan) SavePositions(w state.Writer) {
	all := maps.Clone(s.restored)
	for name, p := range s.partitions {
		all[name] = *p
	}
	for name, p := range all {
		s.settings.Scope.Put(w, []byte(name), p.encode())
	}
}

// Positions returns how far a scan had read each partition at a checkpoint.
func Positions(scope state.Scope) (map[string][]byte, error) {
	var request connector.Request
	partitions, _, err := restore(scope)
	resumeAt(&request, partitions)
	return request.Positions, err
}

// CheckReplay fails unless all that a scan had read at a checkpoint can be read again.
func CheckReplay(ctx context.Context, n *plan.Scan, scope state.Scope) error {
	replayer, ok := n.Source.(connector.Replayer)
	if !ok {
		return nil
	}
	partitions, _, err := restore(scope)
	if err != nil {
		return err
	}
	positions := map[string][]byte{}
	for name, p := range partitions {
		if p.replaced {
			return sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s has been replaced since it was first read", name)
		} else if p.position != nil {
			positions[name] = p.position
		}
	}
	return replayer.CheckReplay(ctx, positions)
}
