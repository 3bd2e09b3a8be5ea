package kafka_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// roundTrip writes a row and reads it back.
func (w *world) roundTrip(topic, options string) {
	w.t.Helper()
	with := ` WITH (KAFKA, topic = '` + topic + `', ` + options + `);`
	w.run(`CREATE SINK k AS SELECT 7 AS id` + with + `CREATE SOURCE s (id INT)` + with + `FLUSH`)
	w.expect(`SELECT * FROM s`, "7")
	w.run(`DROP SINK k; DROP SOURCE s`)
}

func TestSASL(t *testing.T) {
	t.Setenv("MILLRACE_SECRET_right", "open-sesame")
	t.Setenv("MILLRACE_SECRET_wrong", "open-barley")
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		w := newWorld(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "ali", "open-sesame"))
		login := `sasl_mechanism = '` + mechanism + `', sasl_username = 'ali', sasl_password = SECRET `
		w.roundTrip("t", login+"right")
		w.run(`CREATE SOURCE s (id INT) WITH (KAFKA, topic = 't', ` + login + `wrong)`)
		if err := w.try(`SELECT * FROM s`); err == nil || strings.Contains(err.Error(), "barley") {
			t.Errorf("with a wrong password: %v", err)
		}
		w.run(`ALTER SOURCE s SET (sasl_password = SECRET absent)`)
		w.expectError(`SELECT * FROM s`, sqlerr.UndefinedObject, `secret "absent" does not exist`)
	}
}

func TestMutualTLS(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	t.Setenv("MILLRACE_SECRET_cert", string(certificate))
	t.Setenv("MILLRACE_SECRET_key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	config := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	config.ClientCAs.AppendCertsFromPEM(certificate)

	w := newWorld(t, kfake.TLS(config))
	w.roundTrip("t", `tls_ca = SECRET cert, tls_cert = SECRET cert, tls_key = SECRET key`)
	const sink = `CREATE SINK k AS SELECT 1 WITH (KAFKA, topic = 't'`
	w.expectError(sink+`, tls = true)`, sqlerr.InvalidAuthorization, "certificate")
	w.expectError(sink+`, tls_ca = 'ca.pem')`, sqlerr.InvalidParameterValue, "holds no certificate")
	w.expectError(sink+`)`, sqlerr.UnableToConnect, "could not write")
}
