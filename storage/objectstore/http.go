package objectstore

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
)

const (
	// silenceLimit is how long a connection may move no byte before its request is made again.
	silenceLimit = 30 * time.Second
	dialLimit    = 10 * time.Second
	// idleConnections is enough for the ranges and parts that are under way at once.
	idleConnections = 32
)

// httpClient is shared by all buckets, so that connections outlast a query.
var httpClient = sync.OnceValue(func() *awshttp.BuildableClient {
	dialer := net.Dialer{Timeout: dialLimit}
	// The SDK's own limit ignores writes, so it would cut off an upload over a slow line.
	return awshttp.NewBuildableClient().WithReadTimeout(0).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost = idleConnections
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn}, nil
		}
	})
})

// watchedConn fails once it has been silent in both directions for silenceLimit.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	c.extend()
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	c.extend()
	return c.Conn.Write(p)
}

func (c watchedConn) extend() {
	_ = c.SetDeadline(time.Now().Add(silenceLimit)) // it fails only on a closed connection, as will what follows
}
