package operator

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// lookup joins each left row with the dimension as it is at the end of the row's
// epoch, so that no row sees half of a commit. Until then it holds the row, and the
// watermark behind it. Once the dimension has ended, rows pass at once.
type lookup struct {
	*plan.LookupJoin
	task       *Task
	next       dataflow.Sink
	dimension  *part
	rightTypes []types.Type
	padding    []byte
	residual   *eval.Program
	keyColumns []int
	keys       codec.Encoded

	waiting    heldRows
	watermarks inputWatermarks

	// remembered is set if the left side retracts. The note of each of its rows is a matchStack.
	remembered *part
	identity   []int
	stack      matchStack
}

// pairs is a list of left rows, each with an encoded right row and a weight.
type pairs struct {
	lefts   []int32
	rights  [][]byte
	weights vector.Weights
}

func (p *pairs) add(left int32, right []byte, weight int64) {
	p.lefts, p.rights, p.weights = append(p.lefts, left), append(p.rights, right), append(p.weights, weight)
}

func (p *pairs) slice(start, end int) pairs {
	return pairs{p.lefts[start:end], p.rights[start:end], p.weights[start:end]}
}

func newLookup(n *plan.LookupJoin, task *Task, next dataflow.Sink) (dataflow.Operator, error) {
	return newPager(n, task, next, func(p *pager, out dataflow.Sink) (_ paged, err error) {
		left, right := n.Sides[0], &n.Sides[1]
		j := &lookup{
			LookupJoin: n, task: task, next: out, watermarks: newInputWatermarks(2), dimension: newPart(right, p, lifetimes{}),
			rightTypes: expr.TypesOf(right.Columns()), padding: nullRow(right.Input), keyColumns: Positions(left.Input, left.Partition...),
		}
		if left.Retracts {
			j.identity, left.Input = Positions(left.Input, n.Identity...), plan.Select(left.Input, n.Identity...)
			j.remembered = newPart(&left, p, newLifetimes(&left, task))
		}
		if n.Residual != nil {
			j.residual, err = eval.Compile(task.Eval, n.Columns(), n.Residual, nil)
		}
		return j, err
	})
}

func (j *lookup) parts() []*part {
	if j.remembered == nil {
		return []*part{j.dimension}
	}
	return []*part{j.dimension, j.remembered}
}

func (j *lookup) leftKeys(b vector.Batch) *codec.Encoded {
	j.keys.Reset()
	j.keys.AddKeys(b.Pick(j.keyColumns).Columns, nil, b.Len)
	return &j.keys
}

func (j *lookup) needs(input int) (needs []need) {
	if input == 1 {
		return j.dimension.needs(input)
	}
	for _, p := range j.parts() {
		needs = append(needs, need{p.shelf, j.leftKeys})
	}
	return needs
}

func (j *lookup) takeWaiting() []vector.Batch { return j.waiting.take() }

func (j *lookup) size() int {
	size := j.waiting.bytes
	for _, p := range j.parts() {
		size += p.size()
	}
	return size
}

func (j *lookup) save() {
	for _, p := range j.parts() {
		p.save()
	}
}

func (j *lookup) forget() {
	for _, p := range j.parts() {
		p.forget()
	}
}

func (j *lookup) Push(input int, b vector.Batch) error {
	switch {
	case input == 1:
		b = keepValid(b, matchableRows(&j.KeyedJoin, j.dimension, b))
		j.dimension.discard(j.dimension.insertAll(b), j.dimension.isSpent)
	case j.watermarks[1] == dataflow.EndOfTime:
		return j.join(b)
	default:
		j.waiting.add(b)
	}
	return nil
}

func (j *lookup) Advance(input int, watermark int64) error {
	if j.watermarks[input] = watermark; j.watermarks[1] < dataflow.EndOfTime {
		return nil
	}
	return j.release()
}

func (j *lookup) release() error {
	if err := j.waiting.drain(j.join); err != nil {
		return err
	}
	return j.next.Advance(j.watermarks[0])
}

func (j *lookup) Barrier(dataflow.Barrier) error {
	err := j.release()
	if j.remembered != nil {
		j.remembered.expire()
	}
	return err
}

// join gives the output for b, for a run of rows with about a batch of candidates at a time.
func (j *lookup) join(b vector.Batch) error {
	slots := j.dimension.Partitions.Find(j.leftKeys(b))
	found := pairs{make([]int32, 0, b.Len), make([][]byte, 0, b.Len), make(vector.Weights, 0, b.Len)}
	start := 0
	for row, slot := range slots {
		if slot != state.Missing && b.Weights.At(row) > 0 {
			for e := j.dimension.First(slot); e != state.NoEntry; e = j.dimension.Next(e) {
				found.add(int32(row-start), j.dimension.Row(e), j.dimension.Count(e))
				if j.residual == nil && !j.Kind.Pairs() {
					break
				}
			}
		}
		if len(found.lefts) < j.task.BatchRows && row < b.Len-1 {
			continue
		}
		if err := j.joinRun(b.Slice(start, row+1), found); err != nil {
			return err
		}
		start, found = row+1, found.slice(0, 0)
	}
	return nil
}

func (j *lookup) joinRun(b vector.Batch, found pairs) (err error) {
	if j.residual != nil {
		if found, err = j.meetingResidual(b, found); err != nil {
			return err
		}
	}
	if j.Kind != plan.InnerJoin {
		found = j.padded(found, b.Len)
	}
	if j.remembered != nil {
		found = j.recall(b, found)
	}
	return j.inBatches(b, found, func(out vector.Batch, _ pairs) error { return pushWeighted(out, j.remembered == nil, j.task, j.next) })
}

// inBatches visits all, and the joined rows that it stands for, a batch at a time.
func (j *lookup) inBatches(b vector.Batch, all pairs, visit func(vector.Batch, pairs) error) error {
	b.Weights = nil
	for start := 0; start < len(all.lefts); start += j.task.BatchRows {
		some, left := all.slice(start, min(start+j.task.BatchRows, len(all.lefts))), b
		if !isWhole(some.lefts, b.Len) {
			left = b.Take(some.lefts)
		}
		joined := left.With(codec.DecodeRows(j.rightTypes, left.Len, func(i int) []byte { return some.rights[i] }).Columns...)
		if slices.ContainsFunc(some.weights, func(weight int64) bool { return weight != 1 }) {
			joined.Weights = slices.Clone(some.weights)
		}
		if err := visit(joined, some); err != nil {
			return err
		}
	}
	return nil
}

func (j *lookup) meetingResidual(b vector.Batch, candidates pairs) (met pairs, _ error) {
	err := j.inBatches(b, candidates, func(joined vector.Batch, some pairs) error {
		rows, err := j.residual.Matches(joined)
		for _, i := range rows {
			met.add(some.lefts[i], some.rights[i], some.weights[i])
		}
		if err != nil {
			return err
		}
		return j.task.Eval.Env.Context.Err()
	})
	return met, err
}

// padded returns found with a pair for each of n left rows that has none. A semi or an anti join gives only padded rows.
func (j *lookup) padded(found pairs, n int) (out pairs) {
	i := 0
	for row := range int32(n) {
		if matched := i < len(found.lefts) && found.lefts[i] == row; matched == (j.Kind == plan.SemiJoin) {
			out.add(row, j.padding, 1)
		}
		for ; i < len(found.lefts) && found.lefts[i] == row; i++ {
			if j.Kind.Pairs() {
				out.add(row, found.rights[i], found.weights[i])
			}
		}
	}
	return out
}

// recall remembers what the rows that b adds have found, and returns that with what those that it takes back once found.
func (j *lookup) recall(b vector.Batch, found pairs) (out pairs) {
	entries, i := j.remembered.insertAll(b.Pick(j.identity)), 0
	var matches []byte
	for row, e := range entries {
		j.stack = append(j.stack[:0], j.remembered.Note(e)...)
		weight := b.Weights.At(row)
		for matches = matches[:0]; i < len(found.lefts) && int(found.lefts[i]) == row; i++ {
			if weight > 0 {
				out.add(int32(row), found.rights[i], found.weights[i]*weight)
				matches = binary.AppendUvarint(binary.AppendUvarint(matches, uint64(found.weights[i])), uint64(len(found.rights[i])))
				matches = append(matches, found.rights[i]...)
			}
		}
		if weight > 0 {
			j.stack.push(matches, weight)
		}
		for weight < 0 && len(j.stack) > 0 {
			rest, copies := j.stack.pop(-weight)
			for rest, weight = slices.Clone(rest), weight+copies; len(rest) > 0; {
				count, countSize := binary.Uvarint(rest)
				length, lengthSize := binary.Uvarint(rest[countSize:])
				rest = rest[countSize+lengthSize:]
				out.add(int32(row), rest[:length], -int64(count)*copies)
				rest = rest[length:]
			}
		}
		j.remembered.SetNote(e, j.stack)
	}
	j.remembered.discard(entries, func(e state.Entry) bool { return len(j.remembered.Note(e)) == 0 })
	return out
}

// matchStack holds what the copies of one left row have matched, the latest last. Each frame is the
// matches (for each, a count and a length as varints, and the row), their length, and how many copies had them.
type matchStack []byte

const frameTrailer = 16

// top returns the last frame's matches and its number of copies, in place.
func (s matchStack) top() (matches, copies []byte) {
	end := len(s) - frameTrailer
	return s[end-int(binary.LittleEndian.Uint64(s[end:])) : end], s[len(s)-8:]
}

func (s *matchStack) push(matches []byte, n int64) {
	if len(*s) > 0 {
		if last, copies := s.top(); bytes.Equal(last, matches) {
			binary.LittleEndian.PutUint64(copies, binary.LittleEndian.Uint64(copies)+uint64(n))
			return
		}
	}
	*s = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(append(*s, matches...), uint64(len(matches))), uint64(n))
}

// pop takes up to n copies off the last frame.
func (s *matchStack) pop(n int64) (matches []byte, taken int64) {
	matches, copies := s.top()
	had := int64(binary.LittleEndian.Uint64(copies))
	if had > n {
		binary.LittleEndian.PutUint64(copies, uint64(had-n))
		return matches, n
	}
	*s = (*s)[:len(*s)-len(matches)-frameTrailer]
	return matches, had
}
