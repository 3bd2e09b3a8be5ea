package kafka

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
)

// sampleChunkBytes is small, so that a sample has messages of many partitions.
const sampleChunkBytes = 64 << 10

// Infer implements connector.Inferrer. It samples the earliest messages, wherever the source starts.
func (s *source) Infer(ctx context.Context, sampleBytes int64) (connector.Inference, error) {
	if inferrer, ok := s.input.(connector.Inferrer); ok {
		return inferrer.Infer(ctx, sampleBytes)
	}
	r, err := s.open(ctx, connector.Request{ChunkBytes: sampleChunkBytes}, false)
	if err != nil {
		return connector.Inference{}, err
	}
	defer r.Close()
	var messages [][]byte
	for u := newUnpacker(s.cluster); sampleBytes > 0; {
		event, err := r.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return connector.Inference{}, err
		} else if event.Kind != connector.PartitionData {
			continue
		}
		records, err := u.unpack(event.Chunk.(*chunk))
		if err != nil {
			return connector.Inference{}, err
		}
		for _, record := range records {
			messages, sampleBytes = append(messages, record.Value), sampleBytes-int64(len(record.Value))-1
		}
	}
	return format.InferMessages(s.input, messages)
}
