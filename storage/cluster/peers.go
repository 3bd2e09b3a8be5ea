package cluster

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/gob"
	"encoding/hex"
	"log/slog"
	"math/big"
	"net"
	"net/http"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

const (
	peerName = "millrace-peer"
	// peerSilence is how long a connection may be silent before it is tested, and then how long the test may take.
	peerSilence     = 2 * time.Second
	maxRequestBytes = 1 << 20
)

// peers is HTTP/2 between servers, under TLS in which each side proves that it has the cluster's key.
type peers struct {
	key      ed25519.PrivateKey
	listener net.Listener
	server   *http.Server
	client   *http.Client
}

func newPeers(secret []byte, config Config, broker string) (_ *peers, err error) {
	seed := sha256.Sum256(secret)
	p := &peers{key: ed25519.NewKeyFromSeed(seed[:])}
	// Each server makes the same certificate, and trusts no other.
	template := &x509.Certificate{DNSNames: []string{peerName}, NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, p.key.Public(), p.key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	mutual := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: p.key}}, MinVersion: tls.VersionTLS13,
		RootCAs: trusted, ServerName: peerName, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}
	pings := &http.HTTP2Config{SendPingTimeout: peerSilence, PingTimeout: peerSilence}
	p.server = &http.Server{TLSConfig: mutual, HTTP2: pings, ReadHeaderTimeout: 2 * peerSilence, ErrorLog: slog.NewLogLogger(config.Log.Handler(), slog.LevelDebug)}
	p.client = &http.Client{Transport: &http.Transport{
		TLSClientConfig: mutual.Clone(), HTTP2: pings, ForceAttemptHTTP2: true,
		DialContext: (&net.Dialer{Timeout: 2 * peerSilence}).DialContext, TLSHandshakeTimeout: 2 * peerSilence,
	}}
	address := config.Listen
	if address == "" {
		route, err := net.Dial("udp", broker) // which sends nothing
		if err != nil {
			return nil, err
		}
		defer route.Close()
		address = net.JoinHostPort(route.LocalAddr().(*net.UDPAddr).IP.String(), "0")
	}
	if p.listener, err = net.Listen("tcp", address); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *peers) publicKey() string { return hex.EncodeToString(p.key.Public().(ed25519.PublicKey)) }

func (p *peers) close() {
	_, _ = p.server.Close(), p.listener.Close() // nothing is lost with a connection
	p.client.CloseIdleConnections()
}

// frame is one reply, or the end of them.
type frame[Reply any] struct {
	Reply   Reply
	IsEnd   bool
	Failure *catalog.Failure
}

// Serve has answer take the requests of other servers, and this one's own, until the cluster is closed.
func Serve[Request, Reply any](c *Cluster, answer func(ctx context.Context, request Request, send func(Reply) error) error) {
	c.peers.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request Request
		replies, end := gob.NewEncoder(w), frame[Reply]{IsEnd: true}
		err := gob.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&request)
		if err == nil {
			err = answer(r.Context(), request, func(reply Reply) error {
				if err := replies.Encode(frame[Reply]{Reply: reply}); err != nil {
					return err
				}
				return http.NewResponseController(w).Flush()
			})
		}
		if err != nil {
			end.Failure = new(catalog.FailureOf(err))
		}
		_ = replies.Encode(end) // the caller notices if this is missing
	})
	go func() { _ = c.peers.server.ServeTLS(c.peers.listener, "", "") }() // until it is closed
}

// Ask gives receive each reply of a server to a request.
func Ask[Request, Reply any](ctx context.Context, c *Cluster, node Node, request Request, receive func(Reply) error) error {
	lost := func(err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return sqlerr.New(sqlerr.ConnectionFailure, "could not reach server %s: %v", node.Name, err)
	}
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(request); err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+node.Address, &body)
	if err != nil {
		return lost(err)
	}
	response, err := c.peers.client.Do(post)
	if err != nil {
		return lost(err)
	}
	defer response.Body.Close()
	for replies := gob.NewDecoder(response.Body); ; {
		var next frame[Reply]
		switch err := replies.Decode(&next); {
		case err != nil:
			return lost(err)
		case next.Failure != nil:
			return next.Failure.Err()
		case next.IsEnd:
			return nil
		}
		if err := receive(next.Reply); err != nil {
			return err
		}
	}
}
