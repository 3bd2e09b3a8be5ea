package stdout

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
)

func TestStalledReaderDoesNotHoldTheJob(t *testing.T) {
	unread, out := io.Pipe()
	defer unread.Close()
	sink, _ := New(connectortest.Columns("n bigint"), connectortest.Options())
	writer, _ := sink.Open(t.Context(), connector.SinkRequest{Stdout: out})
	encoder := writer.NewEncoder()
	if err := encoder.Encode(vector.FromRows([]types.Type{types.BigInt}, [][]types.Datum{{types.NewInt(1)}})); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := encoder.Send(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
