// Package web sends the requests of net/http's default transport through the host. It is imported for that effect.
package web

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/millrace-sql/millrace/udf/lang/golang/millrace/glue"
)

func init() { http.DefaultTransport = transport{} }

// transport leaves redirects to the client, each of whose requests the host checks.
type transport struct{}

func (transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var whole bytes.Buffer
	direct := *request
	direct.Host = "" // it would replace the URL's host in the request line
	if err := direct.WriteProxy(&whole); err != nil {
		return nil, err
	}
	if err := expired(request.Context()); err != nil {
		return nil, err
	}
	reply, ok := glue.Exchange(whole.Bytes())
	if !ok {
		return nil, errors.New(string(reply))
	}
	if err := expired(request.Context()); err != nil {
		return nil, err
	}
	return http.ReadResponse(bufio.NewReader(bytes.NewReader(reply)), request)
}

// expired reads the clock, since no timer fires while the host has the call.
func expired(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}
