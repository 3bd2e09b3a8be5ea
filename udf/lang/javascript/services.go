package javascript

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
)

// services are what the glue asks of the host, each through the native of its name. A
// body that gets hold of one gains nothing, so none relies on being asked properly.
var services = map[string]func(in *instance, host *abi.Instance, question []byte) ([]byte, error){
	"parse": (*instance).parsePart, "decode": (*instance).decode, "random": (*instance).random,
	"url": (*instance).parseURL, "href": (*instance).href, "send": (*instance).send, "wait": (*instance).wait, "cancel": (*instance).cancel,
}

const (
	// maxRandomBytes is the Web Cryptography API's limit.
	maxRandomBytes = 64 << 10
	// maxURLBytes bounds work that the time limit cannot interrupt.
	maxURLBytes = 64 << 10
)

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

var errLongURL = fmt.Errorf("a URL may have at most %d KB", maxURLBytes>>10)

// href returns a URL in its normal form, or nothing if it is not valid.
func (*instance) href(_ *abi.Instance, url []byte) ([]byte, error) {
	if len(url) > maxURLBytes {
		return nil, errLongURL
	}
	u, invalid := whatwg.Parse(string(url))
	if invalid != nil {
		return nil, nil //nolint:nilerr // the glue words it
	}
	return []byte(u.Href(false)), nil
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
		return nil, errLongURL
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
