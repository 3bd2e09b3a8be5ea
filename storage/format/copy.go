package format

import (
	"bytes"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
	"github.com/millrace-sql/millrace/storage/format/pgcopy"
)

// Holder is a source that decodes with a Format.
type Holder interface{ Format() *Format }

// FollowCopy has f find rows and cells by the rules of PostgreSQL's COPY. Its options for encodings and values still hold.
func (f *Format) FollowCopy(dialect *pgcopy.Dialect) {
	if f.name, f.copied = TSV, dialect; dialect.CSV {
		f.name = CSV
	}
}

func (d *Decoder) decodeCopied(shape *pgcopy.Shape) connector.Decoded {
	shape.Scan(&d.grid, grid.Slots(len(shape.Columns), d.wanted))
	dialect := grid.Dialect{Unescape: shape.Unescape, KeepsWords: func(t types.Type) bool {
		return !shape.CSV || shape.Null != "" || t.Kind == types.KindJSONB
	}}
	return d.convertAs(dialect, func(row int) (int, string) {
		place := d.grid.Rows[row]
		return int(place.Line), string(bytes.TrimRight(shape.FirstRow(d.grid.Data[place.Start:]), "\r\n"))
	})
}
