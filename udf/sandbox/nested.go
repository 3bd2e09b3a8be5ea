package sandbox

import "context"

type callerKey struct{}

// Context returns that of the current call, for a host function to call another instance
// with, on its own goroutine. That call then also ends when this one's time is up.
func (in *Instance) Context() context.Context { return &in.call }

// Value lets a caller be found through contexts that others have derived from its own.
func (c *callContext) Value(key any) any {
	if key == (callerKey{}) {
		return c.instance
	}
	return c.Context.Value(key)
}

// enter makes ctx that of the next call.
func (in *Instance) enter(ctx context.Context) {
	// Deep recursion would otherwise make a chain of contexts as long.
	if outer, isCall := ctx.(*callContext); isCall {
		in.call.Context, in.caller = outer.Context, outer.instance
		return
	}
	in.call.Context = ctx
	in.caller, _ = ctx.Value(callerKey{}).(*Instance)
}
