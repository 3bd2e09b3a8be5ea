package cli

import (
	"io"
	"sync/atomic"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// claimedInput is one of two ways to the same stream. Each reads ahead, so only the first to read may.
type claimedInput struct {
	stream io.Reader
	owner  *atomic.Pointer[claimedInput]
}

// shareInput returns standard input once for the engine's sources, and once for the shell's COPY.
func shareInput(stdin io.Reader) (forSources, forCopy io.Reader) {
	owner := new(atomic.Pointer[claimedInput])
	return &claimedInput{stdin, owner}, &claimedInput{stdin, owner}
}

func (c *claimedInput) Read(p []byte) (int, error) {
	if c.owner.CompareAndSwap(nil, c); c.owner.Load() != c {
		return 0, sqlerr.New(sqlerr.ObjectInUse, "standard input cannot be read both by COPY FROM STDIN and by a source").
			WithHint("Write COPY ... FROM '-' to share it with one.")
	}
	return c.stream.Read(p)
}
