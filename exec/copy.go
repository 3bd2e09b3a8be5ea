package exec

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/millrace-sql/millrace/exec/sink"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
	"github.com/millrace-sql/millrace/storage/kv"
)

// CopyClient is the other end of COPY FROM STDIN and COPY TO STDOUT. One of its methods is called, once
// the statement has been found valid, with the columns that are copied.
type CopyClient interface {
	// CopyIn returns the data, which ends at io.EOF. Any other error fails the statement.
	// A statement that has failed does not wait for a Read that is under way, and starts no other.
	CopyIn(columns []types.Field) (io.Reader, error)
	// CopyOut returns where the data goes. Text that is not compressed comes in writes of whole rows.
	// A write may overlap with a notice.
	CopyOut(columns []types.Field) (io.Writer, error)
}

// Copy is Execute for a COPY, with a client for STDIN or STDOUT. It returns when all the data has been copied.
func (s *Session) Copy(ctx context.Context, node *ast.Copy, params []Param, client CopyClient) (*Result, error) {
	return s.execute(ctx, node, params, &copyStreams{CopyClient: client}, (*statement).run)
}

// copyStreams is the client of a COPY. It reads as the data of a COPY FROM STDIN, once that has begun.
type copyStreams struct {
	CopyClient
	statement context.Context
	in        io.Reader
	// batches, in an Append, stands in for the client.
	batches *bind.Batches
}

func (c *copyStreams) Read(p []byte) (int, error) {
	if err := c.statement.Err(); err != nil {
		return 0, err
	}
	return c.in.Read(p)
}

// pipes returns what the statement's sources take for standard input and other pipes.
func (s *statement) pipes() *pipe.Set {
	if node, ok := s.node.(*ast.Copy); ok && node.ReadsClient() {
		return pipe.NewSet(s.client)
	}
	return s.session.engine.pipes
}

// beginCopy asks the client for the data of a COPY FROM, if that is where it is, and returns where its rows may go.
func (s *statement) beginCopy(node *ast.Copy, bound *bind.Write) (_ *kv.Spill, err error) {
	// Sorting more at a time would not be faster.
	const mostBytes = 16 << 20
	if node.ReadsClient() && s.client.batches == nil {
		s.client.statement = s.ctx
		s.client.in, err = s.client.CopyIn(bound.Copied)
	}
	config := s.session.engine.config
	return &kv.Spill{Dir: config.DataDir, Bytes: min(config.Memory/32, config.TransactionBytes/32, mostBytes)}, err
}

func (s *statement) copy(node *ast.Copy) (*Result, error) {
	switch {
	case node.Path == nil && s.client == nil:
		return nil, sqlerr.Unsupported(node.Pos, "COPY with STDIN or STDOUT on this kind of connection").WithHint("Name a file.")
	case node.Query == nil:
		return s.write()
	}
	rows, err := s.copyTo(node)
	if err != nil {
		return nil, err
	}
	return &Result{Tag: fmt.Sprint("COPY ", rows), Affected: rows}, nil
}

// copyFromClient is a COPY FROM STDIN on its own. It locks the table only to commit, so that a slow client holds up no other writer.
func (s *statement) copyFromClient(into *catalog.Relation, apply func(*transaction) (*Result, error)) (*Result, error) {
	engine, tx := s.session.engine, &transaction{}
	defer tx.Close()
	shared := engine.tables.of(into)
	commits := shared.commits.Load()
	result, err := apply(tx)
	if err != nil {
		return nil, err
	}
	unlock, err := shared.lock(s.ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if engine.hasGrown(into) {
		return nil, catalog.Changed(into)
	}
	if shared.commits.Load() != commits {
		if err := engine.validate(s.ctx, tx); err != nil {
			return nil, err
		}
	}
	if err := engine.commit(s.ctx, tx); err != nil {
		return nil, err
	}
	result.Tag = fmt.Sprint("COPY ", result.Affected)
	return result, nil
}

func (s *statement) copyTo(node *ast.Copy) (rows int64, _ error) {
	binder := s.newBinder()
	query, err := binder.CopiedQuery(node)
	if err != nil {
		return 0, err
	}
	root, columns, err := s.plan(query)
	if err != nil {
		return 0, err
	}
	export, err := binder.CopyTo(node, columns)
	if err != nil {
		return 0, err
	}
	to, err := s.openExport(export, columns)
	if err != nil {
		return 0, err
	}
	defer to.Discard()
	out := sink.NewFile(s.ctx, export.Output, export.Events, to, s.session.Zone(), s.session.engine.config.Workers)
	defer out.Wait()
	flow := s.newFlow(query.Emit != ast.EmitOnce)
	defer flow.rejections.report()
	wait, err := flow.start(root, out)
	if err == nil {
		err = s.attend(flow, wait, out, export.Target == nil)
	}
	if err == nil {
		err = out.Finish()
	}
	if err == nil {
		err = to.Commit()
	}
	return out.Rows, err
}

// attend is wait, for a flow that may never end. Meanwhile it tells what that has to say, and with flushes passes on its rows.
func (s *statement) attend(f *flow, wait func() error, out *sink.File, flushes bool) error {
	const flushInterval = 50 * time.Millisecond
	var rejections <-chan struct{}
	if f.live {
		rejections = f.rejections.due
	}
	var ticks <-chan time.Time
	if flushes {
		ticks = time.Tick(flushInterval)
	}
	ended := make(chan error, 1)
	go func() { ended <- wait() }()
	for {
		select {
		case <-rejections:
			f.rejections.report()
		case <-s.raised.due:
			s.raised.deliver(s.session.notify)
		case <-ticks:
			if err := out.FlushIfQuiet(); err != nil {
				s.cancel(err)
				return cmp.Or(<-ended, err)
			}
		case err := <-ended:
			return err
		}
	}
}

func (s *statement) openExport(export *bind.Export, columns []types.Field) (file.Draft, error) {
	engine := s.session.engine
	if export.Target == nil {
		to, err := s.client.CopyOut(columns)
		return sent{to}, err
	}
	if engine.dir != nil && engine.dir.Owns(export.Path) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "COPY cannot write to %q, which is part of the data directory", export.Path)
	}
	return export.Target.Create(s.ctx, engine.config.FS)
}

// sent is the draft of a stream, whose bytes are gone once they are written.
type sent struct{ io.Writer }

func (sent) Commit() error { return nil }
func (sent) Discard()      {}
