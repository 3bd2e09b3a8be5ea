package udf

import (
	"errors"

	"github.com/millrace-sql/millrace/sql/builtin"
)

// RunBlock compiles a function without arguments, calls it once, and keeps nothing of it.
// The request's Binder pins with p, which RunBlock releases.
func (p *Pins) RunBlock(env *builtin.Env, request *Request, rejected func(Rejection)) (err error) {
	f := &request.Function
	language, err := p.registry.languageFor(request)
	if err != nil {
		return err
	}
	readOptions(&f.FunctionSpec, request.Options)
	definition := definitionOf(&f.FunctionSpec, nil)
	definition.BodyPos = request.BodyPos
	content, err := language.Compile(env.Context, definition, request.Binder)
	if err != nil {
		return err
	}
	rev := &revision{Function: f, registry: p.registry}
	if rev.program, err = language.Load(env.Context, definition, content); err != nil {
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
