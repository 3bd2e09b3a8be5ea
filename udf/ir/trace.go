package ir

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// A trace is the ordinary round of a loop as straight code: no value is NULL, nothing calls the host,
// and branches are choices between values. It changes no variable until its end. So on meeting anything
// else, be it an overflow or the loop's end, it gives up, and the loop's own code runs that round afresh.
type trace struct {
	steps []traceStep
	// constants are loaded before the first round.
	constants []Assign
	// inputs are the locals that it reads, and assigned those that some path assigns.
	inputs, assigned []*Local
	// private has the locals that keep nothing from one round to the next.
	private map[*Local]bool
	// arrivals has the paths that have left each open block, and waiting counts them all.
	arrivals map[*Block][]*path
	waiting  int
	// numbers has the floats that are not NaN, and masked for each remainder by a power of two its dividend and the mask.
	numbers map[Value]bool
	masked  map[Value][]Value
	// wasted weighs the work that is done for paths which may not be taken.
	wasted int
}

const (
	// Past maxWasted, branches would be faster. A division weighs divisionCost, and other operations 1.
	maxWasted    = 32
	divisionCost = 12
	// maxConditionSize bounds the comparisons of one condition.
	maxConditionSize = 16
	// A trace is repeated until it has about unrolledSteps, since each turn of a loop pays for a check of the limits.
	unrolledSteps = 96
	maxRepeats    = 8
)

// path is one way through a round.
type path struct {
	when   *condition
	values map[*Local]symbol
	// since is how many steps there were when those that serve this path alone began.
	since int
}

// symbol is what a local holds: a condition if it is a boolean, and otherwise a value that is not assigned again.
type symbol struct {
	value     Value
	condition *condition
}

// traceLoop writes the trace of l, if it has one, as a loop that ends when the trace gives up.
func (f *function) traceLoop(l *Loop) {
	t := &trace{private: map[*Local]bool{}, arrivals: map[*Block][]*path{}, numbers: map[Value]bool{}, masked: map[Value][]Value{}}
	for v, n := range countMentions(l.Body) {
		if local, isLocal := v.(*Local); isLocal {
			t.private[local] = n == f.mentions[v]
		}
	}
	end := t.run(l.Body, &path{when: always, values: map[*Local]symbol{}})
	if end == nil || t.wasted > maxWasted {
		return
	}
	outputs := slices.DeleteFunc(t.assigned, func(local *Local) bool { return t.private[local] || end.values[local] == symbol{} })
	results := make([]Value, len(outputs))
	for i, local := range outputs {
		results[i] = t.value(end, local)
	}
	round := func(giveUp label) {
		for _, step := range t.steps {
			step.write(f, giveUp)
		}
		for _, result := range results {
			f.push(result, low)
		}
		for _, local := range slices.Backward(outputs) {
			if f.pop(local, low); !slices.Contains(t.inputs, local) {
				f.I64(0)
				f.pop(local, null)
			}
		}
	}
	f.within(wasm.Block, func(giveUp label) {
		for _, input := range t.inputs {
			f.test(input, IsNull)
			f.jumpIf(giveUp)
			// If no round can make a float NaN, one test serves them all.
			if next := end.values[input].value; input.Typ.IsFloat() && (next == nil || t.numbers[next]) {
				f.checkNumber(input, giveUp)
				t.numbers[input] = true
			}
		}
		for _, c := range t.constants {
			f.I32(0).Mem(wasm.F64Load, f.statics.add(c.Src.(*Const).Datum.Lo))
			f.pop(c.Dst, low)
		}
		f.landApart(giveUp, func() {
			f.within(wasm.Loop, func(again label) {
				for range min(max(unrolledSteps/(len(t.steps)+1), 1), maxRepeats) {
					round(giveUp)
				}
				f.jump(again)
			})
		})
	})
}

// run follows p through list, and returns the path that reaches its end, or nil.
func (t *trace) run(list []Stmt, p *path) *path {
	for i := 0; i < len(list) && p != nil; i++ {
		ordinary := t.wasted <= maxWasted && !slices.ContainsFunc(list[i].operands(), isUnusual)
		switch s := list[i].(type) {
		case *Assign:
			if ordinary {
				t.assign(p, s.Dst, t.read(p, s.Src))
				continue
			}
		case *Call:
			if ordinary && t.call(p, s) {
				continue
			}
		case *If:
			if ordinary {
				p = t.branch(p, s)
				continue
			}
		case *Block:
			p = t.block(p, s, list[i+1:])
			continue
		case *Break:
			if arrived, isOpen := t.arrivals[s.Block]; isOpen {
				t.arrivals[s.Block] = append(arrived, p)
				t.waiting++
				return nil
			}
		}
		t.steps = t.steps[:p.since]
		t.add(func(f *function, giveUp label) { f.jumpWhen(p.when, giveUp) })
		return nil
	}
	return p
}

func isUnusual(v Value) bool {
	constant, isConst := v.(*Const)
	return isConst && constant.Datum.Null || hasHigh(v.Type())
}

func (t *trace) assign(p *path, dst *Local, s symbol) {
	if p.values[dst] = s; !slices.Contains(t.assigned, dst) {
		t.assigned = append(t.assigned, dst)
	}
}

func (t *trace) read(p *path, v Value) symbol {
	local, isLocal := v.(*Local)
	if s, assigned := p.values[local]; assigned {
		return s
	}
	if isLocal && !slices.Contains(t.inputs, local) {
		t.inputs = append(t.inputs, local)
	}
	switch {
	case !isLocal && v.Type().IsFloat():
		return symbol{value: t.hoist(v.(*Const))}
	case v.Type() != types.Boolean:
		return symbol{value: v}
	case isLocal:
		return symbol{condition: &condition{op: NotEqual, x: v, y: &Const{Typ: types.Boolean}, size: 1}}
	case v.(*Const).Datum.Bool():
		return symbol{condition: always}
	}
	return symbol{condition: never}
}

// value is read, with a condition computed.
func (t *trace) value(p *path, v Value) Value {
	s := t.read(p, v)
	if s.condition == nil {
		return s.value
	}
	computed := &Local{Typ: types.Boolean}
	t.add(func(f *function, _ label) {
		f.pushCondition(s.condition)
		f.Op(wasm.I64ExtendI32U)
		f.pop(computed, low)
	})
	return computed
}

// bounded returns c, unless that is too large. The trace is then of no use.
func (t *trace) bounded(c *condition) *condition {
	if c.size > maxConditionSize {
		t.wasted = maxWasted + 1
		return always
	}
	return c
}

func (t *trace) branch(p *path, s *If) *path {
	holds := t.read(p, s.Arg).condition
	switch s.Test {
	case IsFalse:
		holds = holds.not()
	case IsNull:
		holds = never
	case IsNotNull:
		holds = always
	case IsTrue:
	}
	switch holds {
	case never:
		return p
	case always:
		return t.run(s.Then, p)
	}
	waiting := t.waiting
	then := t.run(s.Then, &path{when: t.bounded(p.when.and(holds)), values: maps.Clone(p.values), since: len(t.steps)})
	otherwise := &path{when: p.when, values: p.values, since: len(t.steps)}
	if then == nil && t.waiting == waiting {
		return otherwise // the trace has given up unless the condition is false
	}
	otherwise.when = t.bounded(p.when.and(holds.not()))
	return t.merge(p.when, waiting, then, otherwise)
}

func (t *trace) block(p *path, s *Block, following []Stmt) *path {
	// To leave a block only to leave the loop is to give up, and the sooner the better.
	if len(following) > 0 {
		if next, leaves := following[0].(*Break); leaves && !t.isOpen(next.Block) {
			return t.run(s.Body, p)
		}
	}
	entered, waiting := p.when, t.waiting
	t.arrivals[s] = nil
	end := t.run(s.Body, p)
	arrived := t.arrivals[s]
	delete(t.arrivals, s)
	t.waiting -= len(arrived)
	return t.merge(entered, waiting, append(arrived, end)...)
}

func (t *trace) isOpen(block *Block) bool {
	_, isOpen := t.arrivals[block]
	return isOpen
}

// merge joins the paths, some perhaps nil, that have come of one that had the given condition, when so many were waiting.
func (t *trace) merge(entered *condition, waiting int, paths ...*path) *path {
	if paths = slices.DeleteFunc(paths, func(p *path) bool { return p == nil }); len(paths) == 0 {
		return nil
	}
	last := paths[len(paths)-1]
	merged := &path{when: last.when, values: maps.Clone(last.values)}
	for _, p := range slices.Backward(paths[:len(paths)-1]) {
		for _, local := range t.assigned {
			if p.values[local] != merged.values[local] {
				merged.values[local] = t.choose(p, merged, local)
			}
		}
		if t.waiting > waiting {
			merged.when = t.bounded(p.when.or(merged.when))
		}
	}
	if merged.since = len(t.steps); t.waiting == waiting {
		merged.when = entered
	}
	return merged
}

// choose returns what local holds once p has joined other.
func (t *trace) choose(p, other *path, local *Local) symbol {
	if own, others := p.values[local], other.values[local]; t.private[local] && others == (symbol{}) {
		return own
	} else if t.private[local] && own == (symbol{}) {
		return others
	}
	yes, no := t.read(p, local), t.read(other, local)
	if yes.condition != nil {
		return symbol{condition: t.bounded(p.when.choose(yes.condition, no.condition))}
	}
	chosen := &Local{Typ: local.Typ}
	t.add(func(f *function, _ label) {
		f.choose(p.when, yes.value, no.value)
		f.pop(chosen, low)
	})
	return symbol{value: chosen}
}
