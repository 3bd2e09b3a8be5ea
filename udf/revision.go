package udf

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf/grant"
	"github.com/millrace-sql/millrace/udf/guest"
)

// revision is the run-time side of a catalog record.
type revision struct {
	*catalog.Function
	*counters
	registry *Registry
	holders  map[*Pins]bool // guarded by the registry's lock

	loading sync.Mutex
	program guest.Program
	grants  atomic.Pointer[grant.Grants] // see granted
}

// load returns the revision as machine code. Only callers of this same revision wait for it.
func (r *revision) load(ctx context.Context) (guest.Program, error) {
	r.loading.Lock()
	defer r.loading.Unlock()
	if r.program != nil {
		return r.program, nil
	}
	language, err := r.registry.language(r.Language)
	if err != nil {
		return nil, err
	}
	content, err := r.registry.artifacts.Get(r.Digest)
	if err != nil {
		return nil, err
	}
	definition := definitionOf(&r.FunctionSpec, r.granted())
	if r.Pack != "" {
		definition.Pack = guest.Pack{Digest: r.Pack, Read: func() ([]byte, error) { return r.registry.artifacts.Get(r.Pack) }}
	}
	ctx, loading := span.Start(ctx, "load", r.Name)
	program, err := language.Load(ctx, definition, content)
	loading.End(err)
	if err == nil {
		r.program = program
	}
	return program, err
}

// granted returns the grants that all of the revision's instances share.
func (r *revision) granted() *grant.Grants {
	if r.grants.Load() == nil {
		r.grants.CompareAndSwap(nil, r.registry.policy.Grants(r.Grants))
	}
	return r.grants.Load()
}

func (r *revision) unload() error {
	r.granted().Close()
	r.loading.Lock()
	defer r.loading.Unlock()
	if r.program == nil {
		return nil
	}
	return r.program.Close()
}

func definitionOf(spec *catalog.FunctionSpec, grants *grant.Grants) *guest.Definition {
	return &guest.Definition{
		Name: spec.Name, Args: spec.Args, Kind: spec.Kind, Result: spec.Result, Columns: spec.Columns, Handler: spec.Handler, Body: spec.Body,
		Limits: guest.Limits{Timeout: spec.Timeout, MemoryBytes: spec.MemoryBytes}, Grants: grants, Void: spec.Void, Translate: spec.Translated,
	}
}

// Describe returns f as a plan sees it.
func (r *Registry) Describe(f *catalog.Function) *expr.UserFunc {
	description := fmt.Sprintf("revision %d, %s, %s", f.Revision, f.Language, r.Execution(f))
	if reason := r.ExecutionDetail(f); reason != "" {
		description += "; " + reason
	}
	return &expr.UserFunc{
		Signature: f.Signature(), Result: f.Result, Volatility: f.Volatility, Defaults: f.Defaults,
		Kind: f.Kind, Columns: f.Columns, Strict: f.Strict, Params: f.Args, Planned: f.PlannedBody(),
		// A state that a failure has lost could not come back when the failing row goes.
		Retracts:    f.Retracts && !f.NullOnError,
		Description: description,
	}
}
