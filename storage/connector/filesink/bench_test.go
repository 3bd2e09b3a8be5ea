package filesink

import (
	"fmt"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/disk"
)

func BenchmarkEncode(b *testing.B) {
	columns := connectortest.Columns("id bigint, price double precision, channel text, url text, ts timestamp")
	rows := make([][]types.Datum, 4096)
	for i := range rows {
		rows[i] = []types.Datum{
			types.NewInt(int64(i) * 7919), types.NewFloat(float64(i*31) / 100), types.NewString(fmt.Sprint("channel-", i%10)),
			types.NewString(fmt.Sprint("https://www.example.com/shop/items/item.htm?query=1&id=", i)), types.NewInt(17e14 + int64(i)*1000),
		}
	}
	batch := vector.FromRows(types.OfFields(columns), rows)
	for _, option := range []string{"format=json", "format=csv", "partition_by=channel"} {
		b.Run(option, func(b *testing.B) {
			sink, _ := New(columns, connectortest.Options(option, "path="+b.TempDir()))
			writer, err := sink.Open(b.Context(), connector.SinkRequest{Files: disk.OS{}})
			if err != nil {
				b.Fatal(err)
			}
			for encoder := writer.NewEncoder(); b.Loop(); {
				if err := encoder.Encode(batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
