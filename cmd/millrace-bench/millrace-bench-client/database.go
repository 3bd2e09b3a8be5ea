package main

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/cespare/xxhash/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace-sql/millrace"
)

const table = "items"

// An item is a row of the table.
type item struct {
	id    int64
	name  string
	price float64
	added time.Time
}

func itemOf(id int64) item {
	return item{id, "item number " + strconv.FormatInt(id, 10), float64(id%10_000) / 100, time.Unix(1_700_000_000+id, 0)}
}

// A digest depends on each value of some items, and not on their order.
type digest struct{ rows, sum uint64 }

func (d *digest) add(it *item) {
	d.rows++
	d.sum += (xxhash.Sum64String(it.name) ^ math.Float64bits(it.price) ^ uint64(it.added.UnixMicro())) * uint64(2*it.id+1)
}

// A database is reached through database/sql, but for its own fastest way to load rows.
type database struct {
	*sql.DB
	embedded bool
	settle   string
}

func open(url, dir string, workers int) (*database, error) {
	if url == "" {
		db, err := millrace.Open(dir, millrace.WithWorkers(workers))
		return &database{DB: db, embedded: true}, err
	}
	db, err := sql.Open("pgx", url)
	return &database{DB: db}, err
}

// await returns once the database takes statements. PostgreSQL listens before it does.
func (db *database) await(ctx context.Context) error {
	const startingUp = "57P03"
	for {
		err := db.PingContext(ctx)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != startingUp {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// load adds the first items to the table.
func (db *database) load(ctx context.Context, rows int64) error {
	if db.embedded {
		return db.appendRecords(ctx, rows)
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error {
		values := make([]any, 4)
		_, err := raw.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{table}, []string{"id", "name", "price", "added"},
			pgx.CopyFromSlice(int(rows), func(id int) ([]any, error) {
				it := itemOf(int64(id))
				values[0], values[1], values[2], values[3] = it.id, it.name, it.price, it.added
				return values, nil
			}))
		return err
	})
}

func (db *database) appendRecords(ctx context.Context, rows int64) error {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "name", Type: arrow.BinaryTypes.String},
		{Name: "price", Type: arrow.PrimitiveTypes.Float64}, {Name: "added", Type: arrow.FixedWidthTypes.Timestamp_us},
	}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	b.Reserve(int(rows))
	for id := range rows {
		it := itemOf(id)
		b.Field(0).(*array.Int64Builder).Append(it.id)
		b.Field(1).(*array.StringBuilder).Append(it.name)
		b.Field(2).(*array.Float64Builder).Append(it.price)
		b.Field(3).(*array.TimestampBuilder).Append(arrow.Timestamp(it.added.UnixMicro()))
	}
	records, err := array.NewRecordReader(schema, []arrow.Record{b.NewRecord()})
	if err != nil {
		return err
	}
	defer records.Release()
	_, err = millrace.AppendArrow(ctx, db, table, records)
	return err
}
