package cli

import (
	"strings"
	"testing"
)

func TestBrokerOptionsAreRefusedInTermsOfFlags(t *testing.T) {
	const secret = "hunter2"
	for flags, want := range map[string]string{
		"--broker-option sasl_username=u --broker-option sasl_password=":         "Give --broker-secret sasl_password=name",
		"--broker-option sasl_mechanism=oauthbearer --broker-option sasl_token=": "Give --broker-secret sasl_token=name",
		"--broker-option tls_cert=c --broker-option tls_key=":                    "Give --broker-secret tls_key=name",
		"--broker-option sasl_password=":                                         "go together",
		"--broker-option sasl_password:":                                         "--broker-option: expected a name, = and a value",
		"--broker-secret timeout=":                                               "Give its value with --broker-option",
	} {
		const serve = "serve --listen 127.0.0.1:0 --http off --cluster c --brokers 127.0.0.1:1 --artifacts s3://b/p "
		stdout, stderr, status := runMain("", strings.Fields(serve+flags+secret)...)
		if status == ExitSuccess || !strings.Contains(stderr, want) || strings.Contains(stdout+stderr, secret) {
			t.Errorf("%s: got %q, %q, status %d, want %q", flags, stdout, stderr, status, want)
		}
	}
}
