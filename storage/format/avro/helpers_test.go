package avro_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	other "github.com/twmb/avro"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/avro"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// The tests take their input from another implementation of Avro, and have it read their output.

type record = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// recordOf returns the schema of a record, given its fields' names and types in turn.
func recordOf(fields ...string) string {
	var list []string
	for pair := range slices.Chunk(fields, 2) {
		list = append(list, `{"name": "`+pair[0]+`", "type": `+pair[1]+`}`)
	}
	return `{"type": "record", "name": "R", "fields": [` + strings.Join(list, ", ") + `]}`
}

func encode(schema string, value any) []byte { return must(other.MustParse(schema).Encode(value)) }

func long(n int64) []byte { return binary.AppendVarint(nil, n) }

func sized(b []byte) []byte { return append(long(int64(len(b))), b...) }

const marker = "0123456789abcdef"

// fileOf returns a container file with one block.
func fileOf(schema, codec string, count int64, block []byte) []byte {
	return slices.Concat([]byte(avro.Magic), long(2), sized([]byte("avro.schema")), sized([]byte(schema)), sized([]byte("avro.codec")),
		sized([]byte(codec)), long(0), []byte(marker), long(count), sized(block), []byte(marker))
}

// optionsOf takes names and values in turn. A value that starts with $ is a secret, whose name is its value.
func optionsOf(pairs ...string) *options.Set {
	var list []options.Option
	for pair := range slices.Chunk(pairs, 2) {
		value, isSecret := strings.CutPrefix(pair[1], "$")
		list = append(list, options.Option{Name: pair[0], Value: value, IsSecret: isSecret})
	}
	return options.NewSet(list).WithSecrets(func(name string) (string, error) { return name, nil })
}

func lines(b vector.Batch) []string {
	rows := make([]string, b.Len)
	for row := range rows {
		var cells []string
		for _, v := range b.Columns {
			if v.IsNull(row) {
				cells = append(cells, "NULL")
			} else {
				cells = append(cells, string(textform.Append(nil, v.Type(), v.Datum(row), time.UTC)))
			}
		}
		rows[row] = strings.Join(cells, "|")
	}
	return rows
}

func open(data []byte) (container.File, error) {
	return avro.Open(bytes.NewReader(data), int64(len(data)))
}

// eachPart decodes the parts of a file. Without fields in the request, it asks for all.
func eachPart(data []byte, request container.Request, visit func(container.Position, vector.Batch, []container.Fault)) error {
	file, err := open(data)
	if err != nil {
		return err
	}
	if request.Fields == nil {
		for i := range file.Fields() {
			request.Fields = append(request.Fields, i)
		}
	}
	scan, err := file.Scan(request)
	for err == nil {
		var part container.Part
		if part, err = scan.Next(); err == nil {
			var batch vector.Batch
			var faults []container.Fault
			if batch, faults, err = part.Decode(); err == nil {
				visit(part.End(), batch, faults)
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// readFile returns the rows of a file, with its message in place of one that has a fault.
func readFile(data []byte, request container.Request) (rows []string, _ error) {
	err := eachPart(data, request, func(_ container.Position, batch vector.Batch, faults []container.Fault) {
		part := lines(batch)
		for _, fault := range faults {
			part[fault.Row] = fault.Err.Message
		}
		rows = append(rows, part...)
	})
	return rows, err
}

func expectRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %.200q\nwant %.200q", got[:min(len(got), 20)], want[:min(len(want), 20)])
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}
