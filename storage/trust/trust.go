// Package trust reads the options that say whom a TLS connection believes, and who it says that it is.
// Each is the text of a PEM file, and may be a secret, which is looked up for each new Config.
package trust

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Certificates are the options tls_ca, tls_cert and tls_key of one kind of connection.
type Certificates struct {
	prefix        string
	ca, cert, key options.Secret
}

// Read reads the options, whose names start with prefix. The caller checks opts.Err.
func Read(opts *options.Set, prefix string) Certificates {
	return Certificates{prefix, opts.StringOrSecret(prefix + "tls_ca"), opts.StringOrSecret(prefix + "tls_cert"), opts.Secret(prefix + "tls_key")}
}

// Config returns a client's configuration. Without tls_ca, it believes the system's authorities.
func (c Certificates) Config() (*tls.Config, error) {
	ca, caErr := c.ca.Value()
	cert, certErr := c.cert.Value()
	key, keyErr := c.key.Value()
	if err := cmp.Or(caErr, certErr, keyErr); err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.ca.IsSet() {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%stls_ca holds no certificate", c.prefix).
				WithHint("It takes the text of a PEM file, not its path. Put the file in --secrets-dir, and write %stls_ca = SECRET name.", c.prefix)
		}
	}
	if c.cert.IsSet() || c.key.IsSet() {
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%stls_cert and %stls_key are not a certificate and its key, in PEM: %w", c.prefix, c.prefix, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
