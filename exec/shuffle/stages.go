// Package shuffle runs the exchanges of a job in a cluster, through a Kafka topic.
//
// A job has a fixed number of shards, and each is a dataflow of its own. A stage runs as one task in each of the first few:
// as many as divide its source, all of them if its input is keyed, and otherwise one. Every stage ends in the shard's Outbox,
// which a checkpoint cuts, and begins at a source or at the shard's Inbox.
//
// The shards commit in rounds. Each ends its part of a round with a seal for every shard, and takes its next checkpoint only when
// it has all the seals, and has taken in all that came before them. So a partition has the rounds in order, and the shards of a stage
// all end their epochs at the same input: a row's retraction and its replacement meet again whichever ways they took.
// The key of a record is
//
//	edge | sender | round | flags | watermark
//
// as varints, and its value is batches, as vector.Batch.AppendBuffers writes them.
package shuffle

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Edge is the way from one stage to the next.
type Edge struct {
	// Node is the exchange, or the shared subplan.
	Node plan.Node
	// Keys are those by which rows are divided. Without any, all go to the first shard.
	Keys []*expr.Column
	// Senders and Receivers count the shards that run the stage at either end.
	Senders, Receivers int
	// Level is how many rounds after they were read its rows are taken in. Wait of those pass in the topic,
	// so that the rows of one round reach all of an operator's inputs together.
	Level, Wait int
}

// Input returns the top of the stage that sends.
func (e *Edge) Input() plan.Node { return *e.Node.Inputs()[0] }

// Stages is a plan as the shards divide it.
type Stages struct {
	// Edges has each after those that its stage reads.
	Edges []*Edge
	// Writers counts the shards that run the last stage.
	Writers int
	// Local has the exchanges that stay within a shard, and all of the right side of a lookup.
	// Each shard computes that whole, so that it knows when it has been loaded.
	Local map[plan.Node]bool
	// Scans are those that are not local.
	Scans []*plan.Scan
	// Depth is how many rounds after it was read a row reaches the output.
	Depth int

	shards  int
	readers func(*plan.Scan) int
}

// Divide finds the stages of a plan. readers says how many shards read a scan. isOrdered says that the order of the output counts.
func Divide(root plan.Node, shards int, isOrdered bool, readers func(*plan.Scan) int) (_ *Stages, err error) {
	defer sqlerr.Recover(&err)
	s := &Stages{Local: map[plan.Node]bool{}, shards: shards, readers: readers}
	// One process gathers its output last. Each shard writes its own, unless an operator needs all the rows.
	for node := root; !isOrdered && node != nil; {
		switch n := node.(type) {
		case *plan.With, *plan.Project, *plan.Remember, *plan.Filter, *plan.Changelog:
			node = *n.Inputs()[0]
		case *plan.Exchange:
			s.Local[n], node = len(n.Keys) == 0, nil
		default:
			node = nil
		}
	}
	s.Writers = s.width(root)
	s.Depth = s.level(root)
	return s, nil
}

// Shards returns how many of the job's have anything to do.
func (s *Stages) Shards() int {
	most := s.Writers
	for _, edge := range s.Edges {
		most = max(most, edge.Senders)
	}
	return most
}

// Edge returns the one of a node, or nil.
func (s *Stages) Edge(node plan.Node) *Edge {
	if i := slices.IndexFunc(s.Edges, func(e *Edge) bool { return e.Node == node }); i >= 0 {
		return s.Edges[i]
	}
	return nil
}

// width returns how many shards run the stage that a node is in, and adds the edges below it.
func (s *Stages) width(node plan.Node) int {
	switch n := node.(type) {
	case *plan.Limit:
		panic(Refusal("a LIMIT that ends a job", "its shards would have to end together").WithHint("With ORDER BY, a LIMIT keeps the first rows current."))
	case *plan.Scan:
		s.Scans = append(s.Scans, n)
		return s.readers(n)
	case *plan.SharedScan:
		return s.cross(n.Of, nil)
	case *plan.With:
		return s.width(n.Body)
	case *plan.Exchange:
		if s.Local[n] {
			return s.width(n.Input)
		}
		return s.cross(n, n.Keys)
	case *plan.LookupJoin:
		s.copy(n.Sides[1].Input)
		return s.width(n.Sides[0].Input)
	}
	width := 1
	for _, input := range node.Inputs() {
		width = s.width(*input)
	}
	return width
}

func (s *Stages) cross(node plan.Node, keys []*expr.Column) (receivers int) {
	if known := s.Edge(node); known != nil {
		return known.Receivers
	}
	edge := &Edge{Node: node, Keys: keys, Receivers: 1}
	if edge.Senders = s.width(edge.Input()); len(keys) > 0 {
		edge.Receivers = s.shards
	}
	s.Edges = append(s.Edges, edge)
	return edge.Receivers
}

// level returns the Level of the rows that a node gives, and sets those of the edges below it.
func (s *Stages) level(node plan.Node) (level int) {
	inputs, edge := node.Inputs(), s.Edge(node)
	switch n := node.(type) {
	case *plan.SharedScan:
		return s.level(n.Of)
	case *plan.With:
		return s.level(n.Body)
	case *plan.LookupJoin:
		inputs = inputs[:1]
	}
	if edge != nil && edge.Level > 0 {
		return edge.Level
	}
	for _, input := range inputs {
		level = max(level, s.level(*input))
	}
	if edge != nil {
		edge.Level = level + 1
		return edge.Level
	}
	for _, input := range inputs {
		if edge := s.Edge(*input); edge != nil {
			edge.Level, edge.Wait = level, level-edge.Level
		}
	}
	return level
}

func (s *Stages) copy(top plan.Node) {
	plan.Walk(top, func(node plan.Node) {
		if _, isShared := node.(*plan.SharedScan); isShared {
			panic(Refusal("a lookup in a subquery that the job reads twice", "each shard keeps its own copy of what it looks up").
				WithHint("Define the subquery twice, or as NOT MATERIALIZED."))
		}
		s.Local[node] = true
	})
}

// Refusal is the error for what a cluster cannot do.
func Refusal(what, why string) *sqlerr.Error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s is not supported in a cluster: %s", what, why)
}
