package exec

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/storage/cluster"
	"github.com/millrace-sql/millrace/udf"
)

// holds has the live queries of the cluster that call functions. Those of other servers have pins here too,
// so a DROP or a vacuum treats them as it does the server's own.
type holds struct {
	mu   sync.Mutex
	pins map[cluster.Holder]*udf.Pins
}

func (h *holds) holders() []cluster.Holder {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.pins))
}

func (h *holds) release(holders []cluster.Holder) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, holder := range holders {
		if pins := h.pins[holder]; pins != nil {
			pins.Release()
			delete(h.pins, holder)
		}
	}
}

func (m *member) applyHolds(command *cluster.Command) {
	m.holds.release(command.Release)
	hold := command.Hold
	if hold == nil {
		return
	}
	// The query's text may have what only its own server is to know.
	pins := m.engine.functions.NewPins(udf.Holder{QueryID: hold.Query, Name: fmt.Sprintf("a live query on server %s", hold.Node)})
	if hold.Node != m.Self.Name {
		_ = pins.Restore(hold.Pins) // had one been removed, the hold would not count
	}
	m.holds.mu.Lock()
	defer m.holds.mu.Unlock()
	if m.holds.pins == nil {
		m.holds.pins = map[cluster.Holder]*udf.Pins{}
	}
	m.holds.pins[hold.Holder] = pins
}

// holdInCluster tells every server of the functions that a live query is about to call.
func (f *flow) holdInCluster() error {
	s, m := f.statement, f.statement.session.engine.cluster
	if s.pins.IsEmpty() {
		return nil
	}
	version, err := m.log.CatchUp(s.ctx)
	if err == nil {
		err = s.pins.Verify()
	}
	if err != nil {
		return err
	}
	s.holdsInCluster = true
	return m.log.Append(s.ctx, cluster.Command{Version: version, Hold: &cluster.Hold{Holder: cluster.Holder{Node: m.Self.Name, Query: s.id}, Pins: s.pins.Held()}})
}

// releaseInCluster is for a statement that has ended. If it fails, expireHolds makes up for it.
func (s *statement) releaseInCluster() {
	m := s.session.engine.cluster
	ctx, cancel := context.WithTimeout(m.ctx, catchUpWait)
	defer cancel()
	_ = m.release(ctx, []cluster.Holder{{Node: m.Self.Name, Query: s.id}})
}

func (m *member) release(ctx context.Context, holders []cluster.Holder) error {
	return m.log.Append(ctx, cluster.Command{Release: holders})
}

// expireHolds ends the holds of servers that are no longer members, and those of this one's queries that have ended.
func (m *member) expireHolds(ctx context.Context) error {
	// A server is a member before it holds anything, so these must be read first.
	holders := m.holds.holders()
	if len(holders) == 0 {
		return nil
	}
	nodes, err := m.Nodes(ctx)
	running := m.engine.runningStatements()
	holders = slices.DeleteFunc(holders, func(h cluster.Holder) bool {
		if h.Node == m.Self.Name {
			return slices.ContainsFunc(running, func(s *statement) bool { return s.id == h.Query })
		}
		return slices.ContainsFunc(nodes, func(n cluster.Node) bool { return n.Name == h.Node })
	})
	if err != nil || len(holders) == 0 {
		return err
	}
	return m.release(ctx, holders)
}
