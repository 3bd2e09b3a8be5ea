package pgserver

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	plainMechanism  = "SCRAM-SHA-256"
	boundMechanism  = "SCRAM-SHA-256-PLUS"
	scramIterations = 4096
)

// verifiers derives what SCRAM checks a proof against, once for each user and token.
type verifiers struct {
	secret  string
	derived sync.Map // from [2]string to scram.StoredCredentials
}

// of returns a verifier. Without a token it is one that looks the same to the client, and that no proof meets.
func (v *verifiers) of(name, token string) (scram.StoredCredentials, error) {
	salt := sha256.Sum256([]byte(v.secret + name))
	factors := scram.KeyFactors{Salt: string(salt[:16]), Iters: scramIterations}
	if token == "" {
		return scram.StoredCredentials{KeyFactors: factors, StoredKey: []byte(rand.Text())}, nil
	}
	key := [2]string{name, token}
	if known, ok := v.derived.Load(key); ok {
		return known.(scram.StoredCredentials), nil
	}
	client, err := scram.SHA256.NewClient("", token, "")
	if err != nil {
		// Clients take a password that SASLprep refuses as it is.
		if client, err = scram.SHA256.NewClientUnprepped("", token, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	verifier, err := client.GetStoredCredentialsWithError(factors)
	if err == nil {
		v.derived.Store(key, verifier)
	}
	return verifier, err
}

// channelBinding ties a proof to the server's certificate, if there is just one and its algorithm allows that.
func (c *conn) channelBinding() scram.ChannelBinding {
	config := c.server.config.TLS
	if !c.encrypted() || len(config.Certificates) != 1 || config.Certificates[0].Leaf == nil || config.GetCertificate != nil {
		return scram.ChannelBinding{}
	}
	binding, _ := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{config.Certificates[0].Leaf}})
	return binding
}

// authenticate has the client prove that it knows the user's token. An unknown user fails just as a wrong token does.
func (c *conn) authenticate(name string) (exec.User, error) {
	if name == "" {
		return exec.User{}, sqlerr.New(sqlerr.InvalidAuthorization, "no user name specified in startup packet")
	}
	user, token, known := c.server.config.Lookup(name)
	if !known {
		token = ""
	}
	// The name within SCRAM's messages does not count.
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return c.server.verifiers.of(name, token) })
	if err != nil {
		return exec.User{}, err
	}
	binding, mechanisms := c.channelBinding(), []string{plainMechanism}
	if binding.IsSupported() {
		mechanisms = []string{boundMechanism, plainMechanism}
	}
	first, err := ask[*pgproto3.SASLInitialResponse](c, pgproto3.AuthTypeSASL, &pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms})
	if err != nil {
		return exec.User{}, err
	}
	opening := string(first.Data)
	if !slices.Contains(mechanisms, first.AuthMechanism) || strings.HasPrefix(opening, "p=") != (first.AuthMechanism == boundMechanism) {
		return exec.User{}, violation("client selected an invalid SASL authentication mechanism")
	}
	conversation := server.NewConversationWithChannelBinding(binding)
	challenge, err := conversation.Step(opening)
	if err != nil {
		return exec.User{}, violation("malformed SCRAM message").WithDetail("%v", err)
	}
	proof, err := ask[*pgproto3.SASLResponse](c, pgproto3.AuthTypeSASLContinue, &pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)})
	if err != nil {
		return exec.User{}, err
	}
	signature, err := conversation.Step(string(proof.Data))
	if err != nil || !conversation.Valid() {
		return exec.User{}, sqlerr.New(invalidPassword, "password authentication failed for user %q", name)
	}
	c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return user, nil
}

// ask sends a step of authentication, and returns the client's answer.
func ask[Answer pgproto3.FrontendMessage](c *conn, step uint32, question pgproto3.BackendMessage) (none Answer, _ error) {
	c.out.sendNow(question)
	if err := c.backend.SetAuthType(step); err != nil {
		return none, err
	}
	message, err := c.receive()
	if err != nil {
		return none, err
	}
	answer, ok := message.(Answer)
	if !ok {
		return none, violation("expected a SASL response")
	}
	return answer, nil
}
