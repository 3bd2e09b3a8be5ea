package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/trust"
)

const saslPlain, saslSHA256, saslSHA512, saslOAuth = "plain", "scram-sha-256", "scram-sha-512", "oauthbearer"

// security is how connections are encrypted and authenticated.
type security struct {
	tls                       bool
	certificates              trust.Certificates
	mechanism                 string
	username, password, token options.Secret
}

func newSecurity(opts *options.Set) (security, error) {
	s := security{
		certificates: trust.Read(opts, ""),
		mechanism:    opts.Choice("sasl_mechanism", "", saslPlain, saslSHA256, saslSHA512, saslOAuth),
		username:     opts.StringOrSecret("sasl_username"), password: opts.Secret("sasl_password"), token: opts.Secret("sasl_token"),
	}
	// An option that was refused counts here too, so that its own fault is the one that is reported.
	given := func(name string) bool { return opts.StringOrSecret(name).IsSet() }
	hasCertificates := given("tls_ca") || given("tls_cert")
	s.tls = opts.Bool("tls", hasCertificates)
	hasLogin, hasToken := given("sasl_username") || given("sasl_password"), given("sasl_token")
	if s.mechanism == "" && hasLogin && s.tls {
		s.mechanism = saslPlain
	}
	fault := ""
	switch {
	case hasCertificates && !s.tls:
		fault = "tls_ca and tls_cert need tls = true"
	case given("tls_cert") != given("tls_key"):
		fault = "tls_cert and tls_key go together"
	case given("sasl_username") != given("sasl_password"):
		fault = "sasl_username and sasl_password go together"
	case s.mechanism == "" && given("sasl_mechanism"), given("sasl_password") && !s.password.IsSet():
	case hasToken != (s.mechanism == saslOAuth), hasToken && hasLogin:
		fault = "sasl_token goes with sasl_mechanism = 'oauthbearer', and without a user name"
	case s.mechanism == "" && hasLogin:
		fault = "without tls = true, a password needs sasl_mechanism: 'plain', which sends it unencrypted, 'scram-sha-256' or 'scram-sha-512'"
	case s.mechanism != "" && !hasLogin && !hasToken:
		fault = "sasl_mechanism needs sasl_username and sasl_password"
	}
	if fault != "" {
		return s, sqlerr.New(sqlerr.InvalidParameterValue, "%s", fault)
	}
	return s, nil
}

func (s security) clientOptions() (list []kgo.Opt, _ error) {
	if s.tls {
		config, err := s.certificates.Config()
		if err != nil {
			return nil, err
		}
		list = append(list, kgo.DialTLSConfig(config))
	}
	if s.mechanism != "" {
		list = append(list, kgo.SASL(s.sasl()))
	}
	return list, nil
}

// sasl returns a mechanism that looks its secrets up at each authentication, so that they can be rotated.
func (s security) sasl() sasl.Mechanism {
	login := func(context.Context) (auth scram.Auth, err error) {
		if auth.User, err = s.username.Value(); err == nil {
			auth.Pass, err = s.password.Value()
		}
		return auth, err
	}
	switch s.mechanism {
	case saslSHA256:
		return scram.Sha256(login)
	case saslSHA512:
		return scram.Sha512(login)
	case saslOAuth:
		return oauth.Oauth(func(context.Context) (auth oauth.Auth, err error) {
			auth.Token, err = s.token.Value()
			return auth, err
		})
	}
	return plain.Plain(func(ctx context.Context) (plain.Auth, error) {
		auth, err := login(ctx)
		return plain.Auth{User: auth.User, Pass: auth.Pass}, err
	})
}
