package python

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/subset"
	frontend "github.com/millrace-sql/millrace/udf/subset/python"
)

// parserLimits are ample for the longest body that is compiled. The function's own may be tight.
var parserLimits = guest.Limits{Timeout: time.Minute, MemoryBytes: 2 << 30}

// parse returns the tree of a body.
func (l *Language) parse(ctx context.Context, def *guest.Definition) (_ json.RawMessage, err error) {
	parser, request, err := frontend.Parser(def)
	if err != nil {
		return nil, err
	}
	parser.Limits = parserLimits
	p, err := l.load(ctx, parser, nil)
	if err != nil {
		return nil, err
	}
	in, err := p.Instantiate(ctx, guest.Host{Env: &builtin.Env{Context: ctx}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	tree, err := in.Call(ctx, []*vector.Vector{vector.Constant(types.Text, types.NewString(request), 1)}, 1)
	if err != nil {
		return nil, err
	}
	return json.RawMessage(tree.Datum(0).Bytes), nil
}

// read implements subset.Reader.
func (a compiled) read() (subset.Body, error) { return frontend.Read(a.Tree, a.Modules != nil) }

// Obstacle implements guest.Hybrid.
func (*Language) Obstacle(def *guest.Definition, stored []byte) *guest.Failure {
	var a compiled
	_ = json.Unmarshal(stored, &a) // Compile has just written it
	return subset.Obstacle(def, a.read)
}
