package millrace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/millrace-sql/millrace"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	db, err := sql.Open("millrace", "")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	_, err = db.Exec(`CREATE FUNCTION binary_digits(n INTEGER) RETURNS TEXT
		LANGUAGE javascript AS $$ return n.toString(2) $$`)
	if err != nil {
		panic(err)
	}

	rows, err := db.Query(`SELECT n, binary_digits(n) FROM generate_series(1, $1) AS n ORDER BY n`, 3)
	if err != nil {
		panic(err)
	}
	defer rows.Close()
	for rows.Next() {
		var n int
		var digits string
		if err := rows.Scan(&n, &digits); err != nil {
			panic(err)
		}
		fmt.Println(n, digits)
	}
	if err := rows.Err(); err != nil {
		panic(err)
	}
	// Output:
	// 1 1
	// 2 10
	// 3 11
}

// A live query gives each change as it happens, until its rows are closed.
func Example_liveQuery() {
	db, err := millrace.Open("", millrace.WithWorkers(2))
	check(err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE orders (region TEXT, amount INTEGER)`)
	check(err)

	rows, err := db.Query(`SELECT region FROM orders WHERE amount >= :least EMIT CHANGES`, sql.Named("least", 100))
	check(err)
	defer rows.Close()
	_, err = db.Exec(`INSERT INTO orders VALUES (?, ?), (?, ?)`, "north", 20, "south", 250)
	check(err)

	if rows.Next() {
		var op, region string
		check(rows.Scan(&op, &region))
		fmt.Println(op, region)
	}
	check(rows.Err())
	// Output: + south
}

func ExampleError() {
	db, err := millrace.Open("")
	check(err)
	defer db.Close()

	_, err = db.Exec(`CREATE TABLE users (id BIGINT PRIMARY KEY); INSERT INTO users VALUES (1), (1)`)
	if failure, ok := errors.AsType[*millrace.Error](err); ok {
		fmt.Println(failure.SQLState())
	}
	// Output: 23505
}

func ExampleInto() {
	db, err := millrace.Open("")
	check(err)
	defer db.Close()

	var words []string
	check(db.QueryRow(`SELECT array_agg(upper(word) ORDER BY word) FROM unnest($1) AS word`, []string{"race", "mill"}).Scan(millrace.Into(&words)))
	fmt.Println(words)
	// Output: [MILL RACE]
}

func ExampleQueryArrow() {
	db, err := millrace.Open("")
	check(err)
	defer db.Close()

	records, err := millrace.QueryArrow(context.Background(), db, `SELECT n * n AS square FROM generate_series(1, $1) AS n`, 4)
	check(err)
	defer records.Release()
	for records.Next() {
		fmt.Println(records.Record().ColumnName(0), records.Record().Column(0))
	}
	check(records.Err())
	// Output: square [1 4 9 16]
}

func ExampleAppendArrow() {
	db, err := millrace.Open("")
	check(err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE readings (celsius DOUBLE PRECISION, sensor TEXT DEFAULT 'roof')`)
	check(err)

	schema := arrow.NewSchema([]arrow.Field{{Name: "celsius", Type: arrow.PrimitiveTypes.Float64}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	builder.Field(0).(*array.Float64Builder).AppendValues([]float64{19.5, 21, 20.25}, nil)
	records, err := array.NewRecordReader(schema, []arrow.Record{builder.NewRecord()})
	check(err)
	defer records.Release()

	n, err := millrace.AppendArrow(context.Background(), db, "readings", records)
	check(err)
	fmt.Println(n, "rows")
	// Output: 3 rows
}
