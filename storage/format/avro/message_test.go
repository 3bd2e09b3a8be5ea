package avro_test

import (
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	other "github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/message"
)

var people = []types.Field{{Name: "id", Type: types.BigInt}, {Name: "name", Type: types.Text}}

var person = recordOf("id", `"int"`, "name", `"string"`)

func newRegistry(t *testing.T, opts ...srfake.Option) *srfake.Registry {
	registry := srfake.New(opts...)
	t.Cleanup(registry.Close)
	registry.SeedSchema("t-value", 1, 1, sr.Schema{Schema: person})
	return registry
}

func framed(id uint32, record []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), record...)
}

func ada() []byte { return framed(1, encode(person, record{"id": 1, "name": "Ada"})) }

func inputOf(columns []types.Field, pairs ...string) message.Input {
	opts := optionsOf(append(pairs, "format", "avro", "topic", "t")...)
	opts.String("topic", "")
	input, _, err := format.NewMessageInput(columns, opts)
	must(0, opts.Err())
	return must(input, err)
}

func decoderOf(columns []types.Field, pairs ...string) message.Decoder {
	wanted := make([]int, len(columns))
	for i := range wanted {
		wanted[i] = i
	}
	return inputOf(columns, pairs...).NewMessageDecoder(wanted, time.UTC)
}

// decode returns, for each message, its row or why it has none.
func decode(t *testing.T, d message.Decoder, messages ...[]byte) ([]string, error) {
	decoded, origins, err := d.DecodeMessages(t.Context(), messages)
	results := make([]string, decoded.Lines)
	for row, text := range lines(decoded.Batch) {
		if line, _ := decoded.Locate(row); line != int(origins[row])+1 {
			t.Errorf("row %d is of message %d, and on line %d", row, origins[row], line)
		}
		results[origins[row]] = text
	}
	for _, u := range decoded.Unreadable {
		if before, _ := slices.BinarySearch(origins, int32(u.Line-1)); before != u.RowsBefore {
			t.Errorf("line %d follows %d rows, not %d", u.Line, before, u.RowsBefore)
		}
		results[u.Line-1] = u.Err.Message
	}
	return results, err
}

func TestSchemasEvolve(t *testing.T) {
	registry := newRegistry(t)
	messages := [][]byte{ada()}
	for i, version := range []struct {
		schema string
		value  record
	}{
		{recordOf("extra", `"double"`, "Name", `["null", "string"]`, "id", `"long"`), record{"extra": 1.5, "Name": "Bob", "id": 1 << 40}},
		{recordOf("id", `"long"`), record{"id": 3}},
		{recordOf("id", `"string"`, "full_name", `"string", "aliases": ["name"]`), record{"id": "4", "full_name": "Cy"}},
		{recordOf("id", `"double"`), record{"id": 2.5}},
		{recordOf("id", `["string", "long"]`, "name", `["string", "long"]`), record{"id": 6, "name": "Di"}},
		{recordOf("id", `{"type": "array", "items": "int"}`), record{"id": []int{}}},
		{recordOf("other", `"int"`), record{"other": 1}},
	} {
		registry.SeedSchema("t-value", i+2, i+2, sr.Schema{Schema: version.schema})
		messages = append(messages, framed(uint32(i+2), encode(version.schema, version.value)))
	}
	want := []string{
		"1|Ada", "1099511627776|Bob", "3|NULL", "4|Cy", `column "id": invalid input syntax for type bigint: "2.5"`, "6|Di",
		`column "id" is of type integer[] in the message, which cannot be read as bigint`, `the message has no column "id"`,
	}
	d := decoderOf(people, "schema_registry", registry.URL())
	expectRows(t, must(decode(t, d, slices.Repeat(messages, 2)...)), slices.Repeat(want, 2)...)
	expectRows(t, must(decode(t, d, messages[1], nil)), want[1], "")
}

func TestDamagedMessagesAreUnreadable(t *testing.T) {
	const misfit, unframed = "the message does not fit its Avro schema", "the message does not start with a zero byte and the number of an Avro schema"
	registry := newRegistry(t)
	registry.SeedSchema("p-value", 1, 2, sr.Schema{Schema: `syntax = "proto3";`, Type: sr.TypeProtobuf})
	d := decoderOf(people, "schema_registry", registry.URL())
	unknown := "schema registry " + registry.URL() + " has no Avro schema number "
	later := framed(9, ada()[5:])
	expectRows(t, must(decode(t, d, ada()[:8], append(ada(), 0), framed(1, long(1<<62)), []byte{}, []byte(`{"id": 1}`), later, framed(2, nil), ada())),
		misfit, misfit, misfit, unframed, unframed, unknown+"9", unknown+"2", "1|Ada")
	expectRows(t, must(decode(t, d, []byte{})), unframed)

	registry.SeedSchema("u-value", 1, 9, sr.Schema{Schema: recordOf("id", `"long"`, "name", `"string"`)})
	expectRows(t, must(decode(t, d, later)), "1|Ada")
}

func TestRegistryFaultsAreNotTheMessages(t *testing.T) {
	registry := newRegistry(t)
	var status atomic.Int32
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		code := int(status.Load())
		if code != 0 {
			http.Error(w, "<html>", code)
		}
		return code != 0
	})
	d := decoderOf(people, "schema_registry", registry.URL())
	expectCode := func(d message.Decoder, want sqlerr.Code) {
		t.Helper()
		if _, err := decode(t, d, ada()); err == nil || sqlerr.From(err).Code != want {
			t.Errorf("got %v, want SQLSTATE %s", err, want)
		}
	}
	for code, want := range map[int32]sqlerr.Code{
		200: sqlerr.ConnectionFailure, 429: sqlerr.ConnectionFailure, 503: sqlerr.ConnectionFailure,
		403: sqlerr.InvalidAuthorization, 404: sqlerr.ObjectNotInRequiredState,
	} {
		status.Store(code)
		expectCode(d, want)
	}
	status.Store(0)
	expectRows(t, must(decode(t, d, ada())), "1|Ada")

	stopped := registry.URL()
	spare := newRegistry(t)
	registry.Close()
	expectRows(t, must(decode(t, d, ada())), "1|Ada")
	expectCode(decoderOf(people, "schema_registry", stopped), sqlerr.ConnectionFailure)
	expectRows(t, must(decode(t, decoderOf(people, "schema_registry", stopped+", "+spare.URL()), ada())), "1|Ada")
}

func TestRegistrySecurity(t *testing.T) {
	server := httptest.NewUnstartedServer(newRegistry(t, srfake.WithAuth("Basic bWU6aHVudGVyMg==")).Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	try := func(pairs ...string) ([]string, error) {
		return decode(t, decoderOf(people, append(pairs, "schema_registry", server.URL, "schema_registry_username", "me")...), ada())
	}
	expectRows(t, must(try("schema_registry_tls_ca", ca, "schema_registry_password", "$hunter2")), "1|Ada")
	_, err := try("schema_registry_password", "$hunter2")
	expectError(t, err, "Set schema_registry_tls_ca")
	_, err = try("schema_registry_tls_ca", "ca.pem")
	expectError(t, err, "schema_registry_tls_ca holds no certificate")
	_, err = try("schema_registry_tls_ca", ca, "schema_registry_password", "$hunter3")
	if expectError(t, err, "it answered 403"); strings.Contains(err.Error(), "hunter") {
		t.Errorf("%v shows the password", err)
	}

	bearer := newRegistry(t, srfake.WithAuth("Bearer abc"))
	expectRows(t, must(decode(t, decoderOf(people, "schema_registry", bearer.URL(), "schema_registry_token", "$abc"), ada())), "1|Ada")
}

func TestColumnsAreInferredFromTheSubject(t *testing.T) {
	registry := newRegistry(t)
	registry.SeedSchema("person", 1, 2, sr.Schema{Schema: strings.Replace(person, `"R"`, `"org.Person"`, 1)})
	registry.SeedSchema("t-value", 2, 3, sr.Schema{
		Schema: recordOf("boss", `"org.Person"`), References: []sr.SchemaReference{{Name: "org.Person", Subject: "person", Version: 1}},
	})
	infer := func(pairs ...string) (string, error) {
		inference, err := inputOf(nil, pairs...).(connector.Inferrer).Infer(t.Context(), 0)
		return fmt.Sprint(inference.Columns), err
	}
	expectRows(t, []string{
		must(infer("schema_registry", registry.URL())), must(infer("schema_registry", registry.URL(), "schema_subject", "person")), must(infer("avro_schema", person)),
	}, "[{boss struct<id integer, name text>}]", "[{id integer} {name text}]", "[{id integer} {name text}]")
	_, err := infer("schema_registry", registry.URL(), "schema_subject", "none")
	expectError(t, err, `has no Avro schema for subject "none"`)
	_, err = infer()
	expectError(t, err, "Set schema_registry or avro_schema")
}

func encodeAda(t *testing.T, pairs ...string) ([]byte, error) {
	output, _, err := format.NewMessageOutput(people, optionsOf(append(pairs, "format", "avro", "topic", "out")...))
	encoder, err := must(output, err).NewMessageEncoder(t.Context(), time.UTC)
	if err != nil {
		return nil, err
	}
	encoder.Reset(batchOf(people, []string{"1", "Ada"}))
	return encoder.AppendMessage(nil, 0)
}

func TestSinkRegistersItsSchema(t *testing.T) {
	registry := newRegistry(t)
	m := must(encodeAda(t, "schema_registry", registry.URL()))
	registered, _ := registry.GetSchema("out-value", 1)
	var got record
	must(other.MustParse(registered.Schema.Schema).Decode(m[5:], &got))
	if fmt.Sprint(got) != "map[id:1 name:Ada]" || !slices.Equal(m[:5], framed(uint32(registered.ID), nil)) {
		t.Errorf("the message %x holds %v", m, got)
	}
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, `{"error_code": 409, "message": "Schema being registered is incompatible"}`, http.StatusConflict)
		return true
	})
	_, err := encodeAda(t, "schema_registry", registry.URL())
	expectError(t, err, "Schema being registered is incompatible (SQLSTATE 42804)")
}

func TestMessagesWithoutRegistry(t *testing.T) {
	expectRows(t, must(decode(t, decoderOf(people), must(encodeAda(t)), ada())), "1|Ada", "the message does not fit its Avro schema")
	expectRows(t, must(decode(t, decoderOf(people, "avro_schema", person), ada()[5:])), "1|Ada")
	expectRows(t, must(decode(t, decoderOf(people[:1], "avro_schema", `"long"`), long(5))), "5")
}
