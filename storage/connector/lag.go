package connector

import "context"

// Unit is what unread input is counted in.
type Unit string

// The units.
const (
	Bytes     Unit = "bytes"
	Messages  Unit = "messages"
	Snapshots Unit = "snapshots"
	Epochs    Unit = "epochs"
)

// Measurer is a Source that can tell how far a job is behind. It needs no Reader, since a job that is stuck or paused is not asking its own.
// Where the input exists only for one Reader, that is the Measurer, and also after Close.
type Measurer interface {
	// LagUnit returns what Unread counts.
	LagUnit() Unit
	// Unread looks at the input, and returns how much of it a job has yet to read. The request has only Positions, Unfinished and Job.
	Unread(ctx context.Context, request Request) (int64, error)
}
