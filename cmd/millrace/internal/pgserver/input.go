package pgserver

import (
	"bytes"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	// watchDelay is how long a statement runs before its socket is watched. Quick ones never pay for that.
	watchDelay = 100 * time.Millisecond
	// maxAhead bounds what watching reads of a client's later messages.
	maxAhead = 1 << 20
)

// input reads a socket. Only a read tells that the client is gone, so while nobody else reads, it reads ahead.
type input struct {
	socket net.Conn
	// lost is told why the socket has ended.
	lost func(error)

	mu      sync.Mutex
	changed sync.Cond
	idle    time.Duration
	timer   *time.Timer // nil until start
	// armed says that timer is running. A Read leaves it so, since moving it wakes another thread.
	armed    bool
	lastRead time.Time
	wanted   bool // Read is under way
	reading  bool // so is a read of the socket
	ahead    bytes.Buffer
	err      error
}

// start begins to watch the socket and to limit idle time, which must wait until TLS has been settled.
func (in *input) start(idle time.Duration) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.changed.L, in.idle, in.armed, in.timer = &in.mu, idle, true, time.AfterFunc(watchDelay, in.watch)
}

func (in *input) Read(p []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.timer != nil && in.err == nil {
		in.wanted = true
		defer func() {
			if in.wanted, in.lastRead = false, time.Now(); !in.armed {
				in.armed = true
				in.timer.Reset(watchDelay)
			}
		}()
		_ = in.socket.SetReadDeadline(time.Now().Add(in.idle))
	}
	for in.err == nil {
		switch {
		case in.ahead.Len() > 0:
			return in.ahead.Read(p)
		case in.reading:
			in.changed.Wait()
		default:
			if n := in.readSocket(p); n > 0 {
				return n, nil
			}
		}
	}
	return 0, in.err
}

// readSocket releases the lock while it waits.
func (in *input) readSocket(p []byte) int {
	in.reading = true
	in.mu.Unlock()
	n, err := in.socket.Read(p)
	in.mu.Lock()
	in.reading = false
	in.changed.Broadcast()
	if err != nil && n == 0 && in.err == nil {
		if in.err = err; errors.Is(err, os.ErrDeadlineExceeded) && in.timer != nil {
			in.err = sqlerr.New(idleSessionTimeout, "terminating connection due to idle-session timeout")
		}
		in.lost(in.err)
	}
	return n
}

func (in *input) watch() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.armed = false; in.wanted || in.err != nil {
		return
	}
	if left := watchDelay - time.Since(in.lastRead); left > 0 {
		in.armed = true
		in.timer.Reset(left)
		return
	}
	_ = in.socket.SetReadDeadline(time.Time{})
	p := make([]byte, 4096)
	for !in.wanted && !in.reading && in.err == nil && in.ahead.Len() < maxAhead {
		in.ahead.Write(p[:in.readSocket(p)])
	}
}

// fail ends every read, now and later.
func (in *input) fail(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.err == nil {
		in.err = err
	}
	_ = in.socket.SetReadDeadline(time.Now())
}

// replace makes in read another socket. It is for the time before start.
func (in *input) replace(socket net.Conn) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.socket = socket
}
