package exec

import (
	"context"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/udf"
)

// jobRunner implements job.Runner for the statement of a job.
type jobRunner struct{ statement *statement }

func (r jobRunner) Pin(record *catalog.Relation) error {
	s := r.statement
	before := s.pins
	defer before.Release()
	s.pins = s.session.engine.functions.NewPins(udf.Holder{QueryID: s.id, Name: s.name, IsJob: true})
	return s.pins.Restore(record.Job.Pins)
}

func (r jobRunner) Plan(ctx context.Context, record *catalog.Relation) (_ job.Pipeline, err error) {
	run := *r.statement
	run.ctx, run.readers = ctx, nil
	if _, err := datetime.LoadZone(record.Job.Zone); err != nil {
		return nil, err
	}
	run.session.adopt(&settings{zone: run.session.Zone(), stateTTL: record.Job.StateTTL})
	if run.node, err = parseDefinition(record); err != nil {
		return nil, err
	}
	planned, err := run.planJob(record)
	if err != nil {
		return nil, err
	}
	flow := run.newFlow(true)
	flow.output = planned.output
	if planned.openIn != nil {
		planned.open = planned.openIn(flow)
	}
	return &pipeline{plan: planned, flow: flow, committing: flow.meters.Beside(flow.meters.Output()), endRejections: func() {}}, nil
}

// pipeline implements job.Pipeline.
type pipeline struct {
	plan          *jobPlan
	flow          *flow
	committing    *meter.Probe
	endRejections func()
}

func (p *pipeline) Output() (job.OpenOutput, []codec.Order) {
	return p.plan.open, p.plan.order.Orders()
}

func (p *pipeline) Start(joined *epoch.Flow, stored state.Reader, isRestart bool, out dataflow.Sink) (func() error, error) {
	f := p.flow
	f.joined, f.stored, f.catchesUp = joined, stored, isRestart && p.plan.open == nil
	end, err := f.rejections.keep(f.statement.job.id)
	if err != nil {
		return nil, err
	}
	p.endRejections = end
	wait, err := f.start(p.plan.root, out)
	if err != nil {
		return nil, err
	}
	return func() error { return f.waitReporting(wait) }, nil
}

func (p *pipeline) Follows() (follows bool) {
	plan.Walk(p.plan.root, func(node plan.Node) {
		if scan, ok := node.(*plan.Scan); ok {
			_, canGo := scan.Source.(connector.Replayer)
			ending, knows := scan.Source.(connector.Ending)
			follows = follows || canGo && knows && !ending.Ends()
		}
	})
	return follows
}

func (p *pipeline) Save(n uint64, batch kv.Batch) func() { return p.flow.rejections.save(n, batch) }

func (p *pipeline) AsOutput(work func() error) error {
	defer p.committing.Leave(p.committing.Enter())
	return work()
}

func (p *pipeline) SavePositions(w state.Writer) {
	for _, opened := range p.flow.sources {
		opened.SavePositions(w)
	}
}

func (p *pipeline) CheckReplay(stored state.Reader) error {
	f := p.flow
	f.stored = stored
	f.number(p.plan.root)
	for node := range f.ids {
		if scan, ok := node.(*plan.Scan); ok {
			if err := source.CheckReplay(f.graph.Context(), scan, f.storedScope(scan)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pipeline) Show(stored state.Reader) error {
	f := p.flow
	f.stored = stored
	f.describe(p.plan.root)
	f.beginMetering()
	f.endMetering()
	for node := range f.ids {
		if scan, ok := node.(*plan.Scan); ok {
			if err := source.Restore(scan, source.Settings{
				Scope: f.storedScope(scan), JobName: f.statement.name, Origin: f.statement.jobOrigin(), Gauge: f.gaugeOf(scan),
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// storedScope is for reading what a source has stored.
func (f *flow) storedScope(node plan.Node) state.Scope {
	return state.Scope{Operator: f.ids[node], Share: state.Share{Tasks: 1}, Stored: f.stored}
}

func (p *pipeline) Close() { p.endRejections() }
