package filesink

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/disk"
)

// numbersIn returns the numbers of the rows in the published files, in ascending order. Each file must be whole.
func (d *driver) numbersIn(dir string) (numbers []int64) {
	if published, _ := contents(d.T, dir); len(published) == 0 {
		return nil
	}
	source, err := file.New(connectortest.Columns("_k text, n bigint"), connectortest.Options("path="+dir+"/**/part-*"))
	d.must(err)
	reader, err := source.Open(d.Context(), connector.Request{Columns: []int{1}})
	d.must(err)
	defer reader.Close()
	for decoder := reader.NewDecoder(); ; {
		event, err := reader.Next(d.Context())
		if errors.Is(err, io.EOF) {
			slices.Sort(numbers)
			return numbers
		}
		if d.must(err); event.Kind == connector.PartitionData {
			decoded, err := decoder.Decode(event.Chunk)
			d.must(err)
			numbers = append(numbers, vector.Values[int64](decoded.Batch.Columns[0])...)
		}
	}
}

func TestWholeFilesAndEachRowOnceInEveryStream(t *testing.T) {
	for seed, format := range [][]string{{"format=parquet"}, {"format=avro"}, {"format=csv", "compression=gzip"}, {"compression=zstd"}} {
		for _, layout := range []string{"partition_by=_k", "roll_size=600"} {
			random, dir := rand.New(rand.NewPCG(uint64(seed), 9)), t.TempDir()
			d := &driver{T: t, request: connector.SinkRequest{Owner: "x", Durable: true, Files: disk.OS{}, Log: slog.New(slog.DiscardHandler)}}
			var err error
			d.sink, err = New(connectortest.Columns("_k text, n bigint"), connectortest.Options(append(format, layout, "path="+dir, "roll_interval=1 hour")...))
			d.must(err)
			d.restart()
			for range 24 {
				d.write(slices.Repeat([]string{"a", fmt.Sprint(random.IntN(2)), "NULL"}, []int{1, 1, 30, 3000}[random.IntN(4)])...)
				switch random.IntN(8) {
				case 0, 1, 2:
					d.checkpoint(random.IntN(4) == 0)
					continue
				case 3: // a crash before the files are renamed
					d.commit(random.IntN(2) == 0)
				case 4: // one after more has been written than was committed
					_, err := d.writer.Prepare(d.Context(), random.IntN(2) == 0)
					d.must(err)
				case 5: // the checkpoint is resumed in a copy
					d.checkpoint(false)
					d.request.Owner += "x"
				default:
					continue
				}
				d.restart()
				if got := d.numbersIn(dir); len(got) != d.committed || len(slices.Compact(got)) != d.committed || len(got) > 0 && got[len(got)-1] != int64(d.committed-1) {
					t.Fatalf("%v, %s: got %d rows, want the first %d", format, layout, len(got), d.committed)
				}
			}
		}
	}
}
