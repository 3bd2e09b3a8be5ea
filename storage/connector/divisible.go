package connector

import "context"

// Divisible is a Source whose numbered partitions the servers of a cluster can divide.
type Divisible interface {
	// Survey returns how many partitions there are, and what Job.Origin is to give for a job that begins now.
	Survey(ctx context.Context) (partitions int, origin []byte, _ error)
	// Share returns the source of the partitions whose numbers leave index when divided by of.
	Share(index, of int) Source
	// Offset returns a position as users know it.
	Offset(position []byte) int64
}
