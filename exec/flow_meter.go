package exec

import (
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
)

// outputName is the kind of the operator that reads the root of a plan, and its line of EXPLAIN.
type outputName struct{ kind, line string }

func (o *outputName) String() string { return o.line }

var clientOutput = &outputName{"Output", "Output"}

// latestRun returns where the statement keeps the meters of its latest dataflow, or nil if it can have none.
func (s *statement) latestRun() *atomic.Pointer[meter.Run] {
	switch {
	case s.job != nil:
		return &s.job.run
	case s.progress != nil:
		return &s.progress.run
	}
	return nil
}

// newMeters returns nil if the statement's dataflow is not to be metered.
func (s *statement) newMeters() *meter.Run {
	if _, isAnalyzed := s.node.(*ast.Explain); s.session.engine.config.Unmetered && !isAnalyzed || s.latestRun() == nil {
		return nil
	}
	return meter.NewRun()
}

// operators returns those of the statement's latest dataflow, with its output first, or nil.
func (s *statement) operators() []meter.Reading {
	return slices.DeleteFunc(s.readMeters(), func(r meter.Reading) bool { return r.IsHeading })
}

// readMeters has a reading for each line of the plan.
func (s *statement) readMeters() (readings []meter.Reading) {
	latest, span := s.latestRun(), meter.Recent
	if latest == nil {
		return nil
	}
	j := s.session.engine.jobOf(s)
	if j == nil {
		return latest.Load().Read(span)
	}
	if state, _ := j.State(); state == job.Finished {
		span = meter.Finished
	}
	for _, part := range s.job.parts() {
		more := part.run.Load().Read(span)
		if readings == nil {
			readings = more
			continue
		}
		for i := range more {
			readings[i].Merge(more[i])
		}
	}
	return readings
}

// operatorID numbers the lines of the plan, of which the output's is the first.
func (f *flow) operatorID(node plan.Node) int { return int(f.ids[node]) + 1 }

// meterOf returns nil if the flow is not metered.
func (f *flow) meterOf(node plan.Node) *meter.Operator {
	if f.meters == nil {
		return nil
	}
	return f.meters.Operator(f.operatorID(node))
}

// probes returns what adds a node to a clock, or nil if that is nil.
func (f *flow) probes(clock *meter.Clock) func(plan.Node) *meter.Probe {
	if clock == nil {
		return nil
	}
	return func(node plan.Node) *meter.Probe { return clock.Probe(f.meterOf(node)) }
}

// describeOperators gives the meters the shape of a plan that has been numbered.
func (f *flow) describeOperators(root plan.Node) {
	if f.meters == nil {
		return
	}
	f.meters.Add(len(f.ids))
	output := f.meters.Output()
	output.Kind, output.Node, output.Inputs = f.output.kind, f.output, []int{f.describeOperator(root, 1)}
}

// describeOperator returns the ID of the operator that gives the node's rows.
func (f *flow) describeOperator(node plan.Node, depth int) int {
	o := f.meterOf(node)
	o.Kind, o.Node, o.Depth, o.IsHeading = kindOf(node), node, depth, isWith(node)
	for _, input := range node.Inputs() {
		o.Inputs = append(o.Inputs, f.describeOperator(*input, depth+1))
	}
	if scan, ok := node.(*plan.SharedScan); ok {
		o.Inputs = []int{f.operatorID(scan.Of)}
	}
	if pins := f.statement.pins; !pins.IsEmpty() {
		for _, called := range plan.UserFunctionsOf(node) {
			if revision := pins.Revision(called); revision != nil && !slices.Contains(o.Functions, revision) {
				o.Functions = append(o.Functions, revision)
			}
		}
	}
	if o.IsHeading {
		return o.Inputs[0]
	}
	return f.operatorID(node)
}

func kindOf(node plan.Node) string {
	if _, ok := node.(*plan.Accumulate); ok {
		return "Aggregate" // as EXPLAIN has it
	}
	return reflect.TypeOf(node).Elem().Name()
}

// beginMetering shows the flow's operators to those who ask. The caller ends it.
func (f *flow) beginMetering() {
	if f.meters == nil {
		return
	}
	s := f.statement
	if s.job != nil {
		f.meters.Begin(s.job.run.Load())
	} else {
		f.meters.Begin(nil)
		s.session.engine.totals.Add(f.meters)
	}
	s.latestRun().Store(f.meters)
}

func (f *flow) endMetering() {
	if f.meters == nil {
		return
	}
	if f.meters.End(); f.statement.job == nil {
		f.statement.session.engine.totals.Retire(f.meters)
	}
}
