package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
)

// A session is a peer's runner that lasts from one live query to the next, so that it stays warm.
type session struct {
	peer     peer
	requests *os.File // nil while there is no process
	replies  *json.Decoder
	kill     context.CancelFunc
	exited   chan struct{}
	// process and failure are the runner's, once it has exited.
	process Usage
	failure error
}

func (s *session) start() error {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	replies, stdout := io.Pipe()
	ctx, kill := context.WithCancel(context.Background())
	s.requests, s.replies, s.kill, s.exited = requests, json.NewDecoder(replies), kill, make(chan struct{})
	context.AfterFunc(ctx, func() { replies.CloseWithError(ctx.Err()) })
	go func() {
		defer close(s.exited)
		defer stdin.Close()
		s.process, s.failure = s.peer.call(ctx, "live", "run", stdin, stdout)
		stdout.CloseWithError(s.failure)
	}()
	return nil
}

func (s *session) stream(ctx context.Context, r liveRequest) (Usage, error) {
	if s.requests == nil {
		if err := s.start(); err != nil {
			return Usage{}, err
		}
	}
	defer context.AfterFunc(ctx, s.kill)()
	if err := json.NewEncoder(s.requests).Encode(r); err != nil {
		return Usage{}, err
	}
	var reply timing
	if err := s.replies.Decode(&reply); err != nil {
		return Usage{}, fmt.Errorf("the runner did not answer: %w", err)
	}
	return Usage{Wall: seconds(reply.Wall), CPU: seconds(reply.CPU)}, nil
}

// alone runs the query in a process of its own, since one that is shared stays as large as its largest query.
func (s *session) alone(ctx context.Context, r liveRequest) (Usage, error) {
	own := &session{peer: s.peer}
	defer own.stop()
	if _, err := own.stream(ctx, r); err != nil {
		return Usage{}, err
	}
	defer context.AfterFunc(ctx, own.kill)()
	own.requests.Close()
	<-own.exited
	return own.process, own.failure
}

func (s *session) stop() {
	if s.requests != nil {
		s.kill()
		<-s.exited
		s.requests.Close()
		s.requests = nil
	}
}
