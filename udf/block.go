package udf

import (
	"context"
	"errors"

	"github.com/millrace-sql/millrace/sql/builtin"
)

// RunBlock compiles a function without arguments, calls it once, and keeps nothing of it.
// The request's Binder pins with p, which RunBlock releases.
func (p *Pins) RunBlock(env *builtin.Env, request *Request, rejected func(Rejection)) (err error) {
	rev, err := p.loadBlock(env.Context, request)
	if err != nil {
		return err
	}
	defer func() {
		p.Release()
		err = errors.Join(err, rev.unload())
	}()
	if p.held == nil {
		p.held = map[string]*revision{}
	}
	block := &instance{revision: rev, caller: p.NewCaller(env, rejected)}
	_, err = block.callRow(env, nil)
	return err
}

// CheckBlock compiles a block as RunBlock does, and does not run it.
func (p *Pins) CheckBlock(ctx context.Context, request *Request) error {
	rev, err := p.loadBlock(ctx, request)
	if err != nil {
		return err
	}
	return rev.unload()
}

func (p *Pins) loadBlock(ctx context.Context, request *Request) (*revision, error) {
	f := &request.Function
	language, err := p.registry.languageFor(request)
	if err != nil {
		return nil, err
	}
	readOptions(&f.FunctionSpec, request.Options)
	definition := definitionOf(&f.FunctionSpec, nil)
	definition.BodyPos = request.BodyPos
	content, err := language.Compile(ctx, definition, request.Binder)
	if err != nil {
		return nil, err
	}
	rev := &revision{Function: f, counters: &counters{of: f}, registry: p.registry}
	rev.program, err = language.Load(ctx, definition, content)
	return rev, err
}
