package javascript

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/grant"
)

// maxRequests is how many one instance may have in flight. The glue queues the rest.
const maxRequests = 8

// requests are those that an instance has in flight, each on a goroutine of its own.
type requests struct {
	cancels map[string]context.CancelFunc
	// responses is not buffered, so one that is never waited for is dropped with its request.
	responses chan response
}

type response struct {
	id      string
	message []byte
	err     error
}

// answer returns a line of JSON, and then the body. Taking a message apart would be slow in the guest.
func (r response) answer() []byte {
	var outcome struct {
		ID          json.Number `json:"id"`
		Failure     string      `json:"failure,omitempty"`
		Status      int         `json:"status"`
		StatusText  string      `json:"statusText"`
		URL         string      `json:"url,omitempty"`
		HeaderLines string      `json:"headerLines"`
	}
	outcome.ID = json.Number(r.id)
	head, body, _ := bytes.Cut(r.message, []byte("\r\n\r\n"))
	if r.err != nil {
		outcome.Failure = abi.Message([]byte(r.err.Error()))
	} else {
		lines := strings.Split(string(head), "\r\n")
		status, text, _ := strings.Cut(strings.TrimPrefix(lines[0], "HTTP/1.1 "), " ")
		outcome.Status, _ = strconv.Atoi(status) // the host has written it
		outcome.StatusText = text
		outcome.HeaderLines = strings.Join(slices.DeleteFunc(lines[1:], func(line string) bool {
			url, redirected := strings.CutPrefix(line, grant.RedirectedHeader+": ")
			if redirected {
				outcome.URL = url
			}
			return redirected
		}), "\r\n")
	}
	return slices.Concat(quote(outcome), []byte("\n"), body)
}

func (r *requests) end(id string) {
	if cancel := r.cancels[id]; cancel != nil {
		cancel()
		delete(r.cancels, id)
	}
}

func (r *requests) endAll() {
	for id := range r.cancels {
		r.end(id)
	}
}

// send starts a request. The line before it has its id, and whether to follow redirects.
func (in *instance) send(host *abi.Instance, question []byte) ([]byte, error) {
	line, message, _ := bytes.Cut(bytes.Clone(question), []byte("\n"))
	id, follow, _ := strings.Cut(string(line), " ")
	r := &in.requests
	if r.cancels == nil {
		r.cancels, r.responses = map[string]context.CancelFunc{}, make(chan response)
	}
	if r.end(id); len(r.cancels) >= maxRequests {
		return nil, errors.New("too many requests at once")
	}
	// A request may outlast one call into the guest, so it is the instance that ends it.
	ctx, cancel := context.WithCancel(span.From(host.Sandbox().Context()).Into(context.Background()))
	r.cancels[id] = cancel
	exchange, responses := host.HTTP(), r.responses
	go func() {
		message, err := exchange(ctx, message, follow == "true")
		select {
		case responses <- response{id: id, message: message, err: err}:
		case <-ctx.Done():
		}
	}()
	return nil, nil
}

// wait returns the answer of the next response, or nothing once the given milliseconds have passed.
func (in *instance) wait(host *abi.Instance, patience []byte) (answer []byte, err error) {
	ms, err := strconv.ParseFloat(string(patience), 64)
	if err != nil {
		return nil, err
	}
	var passed <-chan time.Time
	if !math.IsInf(ms, 1) {
		passed = time.After(time.Duration(ms * float64(time.Millisecond)))
	}
	host.Sandbox().Wait(func(ctx context.Context) {
		select {
		case r := <-in.requests.responses:
			in.requests.end(r.id)
			answer = r.answer()
		case <-passed:
		case <-ctx.Done():
		}
	})
	return answer, nil
}

func (in *instance) cancel(_ *abi.Instance, id []byte) ([]byte, error) {
	in.requests.end(string(id))
	return nil, nil
}
