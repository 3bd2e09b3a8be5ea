package exec

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/cluster"
)

// gatheredTables are the system tables in which a query finds the rows of every server, each with its node.
var gatheredTables = []string{
	"sys.operators", "sys.shards", "sys.job_stats", "sys.source_stats", "sys.checkpoints", "sys.rejected_rows", "sys.rejected_counts",
}

func (s *statement) nodesTable() listed {
	m := s.session.engine.cluster
	return listing(func() ([]cluster.Node, error) { return m.Nodes(s.ctx) },
		text("node", func(n cluster.Node) string { return n.Name }),
		text("address", func(n cluster.Node) string { return n.Address }),
		boolean("is_current", func(n cluster.Node) bool { return n == m.Self }),
	)
}

func (m *member) shardsTable() listed {
	type row struct {
		*shard
		shardStatus
	}
	list := func() (all []row) {
		for _, j := range m.allJobs() {
			for _, s := range j.ownShards() {
				all = append(all, row{s, s.status()})
			}
		}
		return all
	}
	return listing(always(list), jobColumns(func(r row) *statement { return r.job.statement },
		integer("shard", func(r row) int { return r.number }),
		text("state", func(r row) string {
			switch {
			case r.run != nil:
				return "running"
			case r.record != nil:
				return "stopped"
			}
			return either(r.fault != nil, "retrying", "restoring")
		}),
		when(func(r row) bool { return r.fault != nil }, text("error", func(r row) string { return sqlerr.From(r.fault).Message })),
		array("functions", types.Text, func(r row) (names []types.Datum) {
			for _, pin := range r.mark.Pins {
				names = append(names, types.NewString(fmt.Sprintf("%s@%d", pin.Function.Name, pin.Revision)))
			}
			return names
		}),
		when(func(r row) bool { return r.mark.Since != nil }, column[row]{types.Field{Name: "upgraded_at", Type: types.JSONB}, func(r row) types.Datum {
			written, _ := json.Marshal(r.mark.Since)
			canonical, _ := jsonb.Parse(string(written)) // neither can fail on names and numbers
			return types.NewString(canonical)
		}}),
		bigint("shuffled_rows", func(r row) int64 { return r.shuffled.Rows }),
		bigint("shuffled_bytes", func(r row) int64 { return r.shuffled.Bytes }),
	)...)
}

func (m *member) sendTable(name string, send func(peerReply) error) error {
	if !slices.Contains(gatheredTables, name) {
		return sqlerr.New(sqlerr.UndefinedTable, "server %s does not share %s", m.Self.Name, name)
	}
	columns, rows, err := m.engine.NewSession(nil).ReadSystemTable(name)
	if err != nil {
		return err
	}
	reply := peerReply{Table: rows}
	for _, c := range columns {
		reply.Columns = append(reply.Columns, c.Name)
	}
	return send(reply)
}

// gathered returns a system table with the rows of the other servers too, if it is one of those.
func (s *statement) gathered(name string, own listed) listed {
	m := s.session.engine.cluster
	if m == nil || !slices.Contains(gatheredTables, name) {
		return own
	}
	return listed{columns: append(slices.Clip(own.columns), types.Field{Name: "node", Type: types.Text}), load: func() ([][]types.Datum, error) {
		rows, err := own.load()
		for i := range rows {
			rows[i] = append(rows[i], types.NewString(m.Self.Name))
		}
		ctx, cancel := context.WithTimeout(s.ctx, 2*catchUpWait)
		defer cancel()
		nodes, failure := m.Nodes(ctx)
		if failure != nil {
			s.raiseWarning(fmt.Sprintf("%s has only this server's rows, as the others are not known", name))
		}
		others := make([][][]types.Datum, len(nodes))
		var asks sync.WaitGroup
		for i, node := range nodes {
			asks.Go(func() {
				if node != m.Self && cluster.Ask(ctx, m.Cluster, node, peerRequest{Table: name}, func(reply peerReply) error {
					others[i] = aligned(reply, own.columns, node)
					return nil
				}) != nil {
					s.raiseWarning(fmt.Sprintf("%s lacks the rows of server %s, which does not answer", name, node.Name))
				}
			})
		}
		asks.Wait()
		return append(rows, slices.Concat(others...)...), err
	}}
}

// aligned returns the rows of a reply with the given columns, which another release may not all have, and the node.
// A query_id means nothing on another server.
func aligned(reply peerReply, columns []types.Field, node cluster.Node) (rows [][]types.Datum) {
	for _, theirs := range reply.Table {
		row := slices.Repeat([]types.Datum{types.Null}, len(columns))
		for i, c := range columns {
			if at := slices.Index(reply.Columns, c.Name); at >= 0 && c.Name != "query_id" {
				row[i] = theirs[at]
			}
		}
		rows = append(rows, append(row, types.NewString(node.Name)))
	}
	return rows
}
