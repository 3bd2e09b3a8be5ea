package grant

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-sql/millrace/sql/span"
)

const (
	maxRedirects   = 10
	maxHeaderBytes = 1 << 20
	// maxIdleConnections keeps one for each of the calls that an async function has in flight.
	maxIdleConnections = 1024
	idleTimeout        = 30 * time.Second
	// connectTimeout ends an attempt that has outlived the row which began it.
	connectTimeout = 30 * time.Second
	// nextAddressTimeout is how long an address has to answer when there is another to try.
	nextAddressTimeout = 2 * time.Second
)

// RedirectedHeader is added to a response that redirects have led to, and has its URL.
const RedirectedHeader = "Millrace-Redirected-To"

// lookupFunc returns an error, or at least one address.
type lookupFunc func(ctx context.Context, network, name string) ([]netip.Addr, error)

// HTTP sends one whole HTTP/1.1 request, whose request line has an absolute URL, and returns the
// whole response with a Content-Length. Its body may have at most limit bytes.
func (a *Access) HTTP(ctx context.Context, message []byte, followRedirects bool, limit int64) ([]byte, error) {
	request, err := readRequest(ctx, message)
	if err != nil {
		return nil, fmt.Errorf("invalid HTTP request: %w", err)
	}
	if err := a.checkURL(request.URL); err != nil {
		return nil, err
	}
	client := http.Client{Transport: a.transport(), CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !followRedirects {
			return http.ErrUseLastResponse
		}
		return a.checkRedirect(next, via)
	}}
	sending := a.startSpan(request)
	response, err := client.Do(request)
	if err == nil {
		sending.SetStatus(response.StatusCode, http.StatusBadRequest)
		defer response.Body.Close()
		message, err = writeResponse(response, limit)
	}
	sending.EndRequest(err)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the rest of a URL often has a key in it
	}
	if err != nil {
		return nil, fmt.Errorf("the request to %s failed: %w", request.URL.Host, err)
	}
	return message, nil
}

// startSpan names the host only if the grant does. Otherwise it may be made of a row, as the rest of the URL may.
func (a *Access) startSpan(request *http.Request) *span.Span {
	s := span.Send(request)
	if !s.IsRecording() {
		return s
	}
	target, _ := hostOf(request.URL)
	if slices.ContainsFunc(a.hosts, func(h host) bool { return h.name == target.name && h.addresses == target.addresses }) {
		s.SetText("server.address", request.URL.Hostname())
	}
	return s
}

func readRequest(ctx context.Context, message []byte) (*http.Request, error) {
	parsed, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(message)))
	if err != nil {
		return nil, err
	}
	if parsed.Method == http.MethodConnect {
		return nil, errors.New("CONNECT is not supported")
	}
	// This copy is also what lets the guest go on while the transport is still sending.
	body, err := io.ReadAll(parsed.Body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, parsed.Method, parsed.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = parsed.Header
	dropConnectionHeaders(request.Header)
	return request, nil
}

// dropConnectionHeaders removes what is said of a connection, which only the host has.
func dropConnectionHeaders(header http.Header) {
	for _, name := range []string{"Connection", "Expect", "Host", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade"} {
		header.Del(name)
	}
}

func writeResponse(response *http.Response, limit int64) ([]byte, error) {
	// Closing the body is the only way to end a read from a connection that has left HTTP.
	if response.StatusCode == http.StatusSwitchingProtocols {
		return nil, errors.New("switching protocols is not supported")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(body)) > limit {
		return nil, tooLarge("the response", limit)
	}
	header, request := response.Header, response.Request
	dropConnectionHeaders(header)
	if header.Del(RedirectedHeader); request.Response != nil {
		header.Set(RedirectedHeader, request.URL.String())
	}
	if request.Method != http.MethodHead || header.Get("Content-Length") == "" {
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	var message bytes.Buffer
	message.WriteString("HTTP/1.1 " + response.Status + "\r\n")
	err = header.Write(&message)
	return slices.Concat(message.Bytes(), []byte("\r\n"), body), err
}

func hostOf(u *url.URL) (host, bool) {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return exactHost(u.Hostname(), cmp.Or(u.Port(), port))
}

func (a *Access) checkURL(u *url.URL) error {
	if u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("a URL must start with http:// or https://")
	}
	if target, ok := hostOf(u); !ok || !a.hosts.covers(target) {
		return denied("host", u.Host, "allow_http")
	}
	return nil
}

func (a *Access) checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	if err := a.checkURL(next.URL); err != nil {
		return fmt.Errorf("redirected: %w", err)
	}
	target, _ := hostOf(next.URL)
	if slices.ContainsFunc(via, func(earlier *http.Request) bool {
		origin, _ := hostOf(earlier.URL)
		return origin != target || earlier.URL.Scheme != next.URL.Scheme
	}) {
		// Any header may be a credential, so only those that are known not to be go on.
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool {
			return !slices.Contains([]string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Encoding", "Content-Type", "Range", "User-Agent"}, name)
		})
	}
	return nil
}

// transport returns the pool of the function's connections. It uses no proxy, which would resolve names unchecked.
func (a *Access) transport() *http.Transport {
	g := a.grants
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.transport == nil {
		g.transport = &http.Transport{
			DialContext: dialer{hosts: a.hosts, lookup: g.policy.lookup}.dial, ForceAttemptHTTP2: true, TLSHandshakeTimeout: connectTimeout,
			MaxIdleConns: maxIdleConnections, MaxIdleConnsPerHost: maxIdleConnections, IdleConnTimeout: idleTimeout,
			MaxResponseHeaderBytes: maxHeaderBytes,
		}
	}
	return g.transport
}

// dialer connects to the very addresses that it has checked, so a name cannot change its meaning in between.
type dialer struct {
	hosts  hostList
	lookup lookupFunc
}

func (d dialer) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	addresses, err := d.resolve(ctx, hostPort)
	for i, address := range addresses {
		var attempt net.Dialer
		if i < len(addresses)-1 {
			attempt.Timeout = nextAddressTimeout
		}
		conn, failure := attempt.DialContext(ctx, network, address.String())
		if failure == nil {
			return conn, nil
		}
		err = cmp.Or(err, failure)
	}
	return nil, err
}

// resolve returns an error, or at least one address that may be dialed.
func (d dialer) resolve(ctx context.Context, hostPort string) (allowed []netip.AddrPort, err error) {
	target, err := parseHost(hostPort)
	found := []netip.Addr{target.addresses.Addr()}
	if target.name != "" {
		found, err = d.lookup(ctx, "ip", target.name)
	}
	if err != nil {
		return nil, err
	}
	for _, address := range found {
		if d.hosts.mayDial(target, address) {
			allowed = append(allowed, netip.AddrPortFrom(address.Unmap(), target.port))
		}
	}
	if len(allowed) == 0 {
		return nil, denied("internal address", found[0].Unmap().String(), "allow_http")
	}
	// A route to IPv6 that leads nowhere is common, and would cost each of its addresses a timeout.
	slices.SortStableFunc(allowed, func(a, b netip.AddrPort) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	return allowed, nil
}
