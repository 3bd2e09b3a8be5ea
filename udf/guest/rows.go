package guest

import (
	"context"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// MaxCallDepth bounds calls from function to function. Each level is an instance.
const MaxCallDepth = 1000

// ErrCallDepth is the error of a call past MaxCallDepth.
var ErrCallDepth = sqlerr.New(sqlerr.StatementTooComplex, "stack depth limit exceeded: functions call each other more than %d deep", MaxCallDepth)

// RowInstance is an Instance that has a cheap way to take one row, as a call from another function is.
// An instance that is called in this way is called in no other.
type RowInstance interface {
	// CallRow returns a *Failure if the row fails. The result's bytes last until the next call.
	CallRow(ctx context.Context, args []types.Datum) (types.Datum, error)
}

// Notice is a message from a function to the user whose statement calls it.
type Notice struct{ Severity, Message string }

type listenerKey struct{}

// WithListener returns a context whose functions give their notices to listen. Any goroutine may call that.
func WithListener(ctx context.Context, listen func(Notice)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listen)
}

// Listener returns what WithListener was given, or nil.
func Listener(ctx context.Context) func(Notice) {
	listen, _ := ctx.Value(listenerKey{}).(func(Notice))
	return listen
}
