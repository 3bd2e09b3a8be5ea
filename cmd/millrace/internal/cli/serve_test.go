package cli

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// Parsing listens on nothing.
func TestServerFlagsAreChecked(t *testing.T) {
	for line, want := range map[string]string{
		"serve":                             "<nil>",
		"serve --listen [::1]:0 --http off": "<nil>",
		"serve --listen 0.0.0.0:5433 --allow-plaintext": "<nil>",
		"serve --listen 0.0.0.0:5433":                   "beyond loopback",
		"serve --listen :5433":                          "beyond loopback",
		"serve --http [::]:8433":                        "beyond loopback",
		"run a.sql --http :8433":                        "beyond loopback",
		"serve --listen 5433":                           "missing port",
		"serve --tls-cert a.pem":                        "go together",
		"serve --tls-cert a.pem --tls-key b.pem":        "could not load",
		"serve --max-connections 0":                     "must be positive",
		"run a.sql --listen 127.0.0.1:0":                "does not take --listen",
		"--http 127.0.0.1:0":                            "does not take --http",
		"--connect 127.0.0.1:0 --data d":                "--connect",
		"--connect 127.0.0.1:0 serve":                   "--connect",
	} {
		if _, err := parseArguments(strings.Fields(line), io.Discard); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}
