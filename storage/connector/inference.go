package connector

import (
	"context"

	"github.com/millrace-sql/millrace/sql/types"
)

// Inferrer is a Source that can be made without columns, to tell them from its input.
type Inferrer interface {
	// Infer reads about sampleBytes of input, and leaves all of it to later readers.
	Infer(ctx context.Context, sampleBytes int64) (Inference, error)
}

// Inference is what a sample of a source's input tells.
type Inference struct {
	// Columns is empty if there is no input yet.
	Columns []types.Field
	// Options are those that the sample settles, such as header.
	Options map[string]string
}
