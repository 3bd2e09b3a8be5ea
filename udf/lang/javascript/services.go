package javascript

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
)

// services are what the glue asks of the host, each through the native of its name. A
// body that gets hold of one gains nothing, so none relies on being asked properly.
var services = map[string]func(in *instance, host *abi.Instance, question []byte) ([]byte, error){
	"source": (*instance).source, "parse": (*instance).parsePart, "decode": (*instance).decode, "random": (*instance).random,
	"url": (*instance).parseURL, "send": (*instance).send, "wait": (*instance).wait, "cancel": (*instance).cancel,
}

const (
	// maxRandomBytes is the Web Cryptography API's limit.
	maxRandomBytes = 64 << 10
	// maxURLBytes bounds work that the time limit cannot interrupt.
	maxURLBytes = 64 << 10
	// maxRequests is how many one instance may have in flight. The glue queues the rest.
	maxRequests = 8
)

// source returns a library of the pack.
func (in *instance) source(_ *abi.Instance, name []byte) ([]byte, error) {
	return []byte(in.program.build.Sources[string(name)]), nil
}

// parsePart takes a type and a text with a NUL between them, and returns the value as part of a nested one.
func (in *instance) parsePart(host *abi.Instance, question []byte) ([]byte, error) {
	name, text, _ := strings.Cut(string(question), "\x00")
	var t types.Type
	var d types.Datum
	err := t.UnmarshalText([]byte(name))
	if err == nil {
		d, err = textform.Parse(t, text, in.zone)
	}
	if err != nil {
		host.Fail(err)
		return nil, err
	}
	return abi.AppendCell(nil, t, d), nil
}

// decode mends UTF-8 as the Encoding Standard does.
func (*instance) decode(_ *abi.Instance, text []byte) ([]byte, error) {
	return unicode.UTF8.NewDecoder().Bytes(text)
}

func (*instance) random(_ *abi.Instance, count []byte) ([]byte, error) {
	n, err := strconv.ParseUint(string(count), 10, 32)
	if err != nil || n > maxRandomBytes {
		return nil, fmt.Errorf("at most %d random bytes can be had at once", maxRandomBytes)
	}
	random := make([]byte, n)
	_, err = rand.Read(random)
	return random, err
}

var urlSetters = map[string]func(*whatwg.Url, string){
	"protocol": (*whatwg.Url).SetProtocol, "username": (*whatwg.Url).SetUsername, "password": (*whatwg.Url).SetPassword,
	"host": (*whatwg.Url).SetHost, "hostname": (*whatwg.Url).SetHostname, "port": (*whatwg.Url).SetPort,
	"pathname": (*whatwg.Url).SetPathname, "search": (*whatwg.Url).SetSearch, "hash": (*whatwg.Url).SetHash,
}

// parseURL takes a JSON array of a URL, its base, a part to change and that part's new value.
// It returns a line for each part, or nothing if the URL is not valid.
func (*instance) parseURL(_ *abi.Instance, question []byte) ([]byte, error) {
	if len(question) > maxURLBytes {
		return nil, fmt.Errorf("a URL may have at most %d KB", maxURLBytes>>10)
	}
	var asked [4]string
	if err := json.Unmarshal(question, &asked); err != nil {
		return nil, err
	}
	u, invalid := whatwg.ParseRef(asked[1], asked[0])
	if invalid != nil {
		return nil, nil //nolint:nilerr // the glue words it
	}
	if set := urlSetters[asked[2]]; set != nil {
		set(u, asked[3])
	}
	return []byte(strings.Join([]string{
		u.Href(false), u.Protocol(), u.Username(), u.Password(), u.Host(), u.Hostname(), u.Port(), u.Pathname(), u.Search(), u.Hash(),
	}, "\n")), nil
}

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
	ctx, cancel := context.WithCancel(context.Background())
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

// wait returns the next response after a line with its id and outcome, or nothing once the given milliseconds have passed.
func (in *instance) wait(host *abi.Instance, patience []byte) (answer []byte, err error) {
	ms, err := strconv.ParseFloat(string(patience), 64)
	if err != nil {
		return nil, err
	}
	host.Sandbox().Wait(func(ctx context.Context) {
		select {
		case r := <-in.requests.responses:
			if in.requests.end(r.id); r.err != nil {
				answer = fmt.Appendf(nil, "%s failed\n%s", r.id, abi.Message([]byte(r.err.Error())))
			} else {
				answer = append([]byte(r.id+" ok\n"), r.message...)
			}
		case <-time.After(time.Duration(ms * float64(time.Millisecond))):
		case <-ctx.Done():
		}
	})
	return answer, nil
}

func (in *instance) cancel(_ *abi.Instance, id []byte) ([]byte, error) {
	in.requests.end(string(id))
	return nil, nil
}
