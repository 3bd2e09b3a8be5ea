package exec

import (
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/stored"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// keepPlan puts the plan of a job's statement, and the pins that planning has taken, into a record that is yet to be stored.
func (s *statement) keepPlan(job *catalog.Job, view *physical.View) (err error) {
	job.Pins = s.pins.Held()
	job.Plan, err = stored.Encode(view, s.node.Info())
	return err
}

// loadPlan returns the plan that a job has stored, with the revisions that the statement holds. It lacks Rows.
func (s *statement) loadPlan(job *catalog.Job) (*physical.View, error) {
	return stored.Decode(job.Plan, stored.Environment{Function: s.pins.Function, Connect: s.newBinder().Connect})
}
