package main

import (
	"context"
	"fmt"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
)

// A workload is a job that is ready to be timed.
type workload struct {
	db *database
	// writes says that each run starts from an empty table, whose rows afterwards are the answer.
	writes bool
	timed  func(answer *digest) error
}

func (db *database) workload(ctx context.Context, name string, rows int64) (workload, error) {
	switch name {
	case job.PointQueries:
		stored := 10 * rows
		return workload{db, false, func(answer *digest) error { return db.lookUp(ctx, rows, stored, answer) }}, db.fill(ctx, stored)
	case job.SingleInserts:
		return workload{db, true, func(*digest) error { return db.insert(ctx, rows) }}, nil
	case job.BulkLoad:
		return workload{db, true, func(*digest) error { return db.load(ctx, rows) }}, nil
	case job.LargeResult:
		return workload{db, false, func(answer *digest) error { return db.readAll(ctx, answer) }}, db.fill(ctx, rows)
	}
	return workload{}, fmt.Errorf("unknown job %q", name)
}

func (db *database) create(ctx context.Context) error {
	if _, err := db.ExecContext(ctx, "DROP TABLE IF EXISTS "+table); err != nil {
		return err
	}
	_, err := db.ExecContext(ctx, "CREATE TABLE "+table+" (id BIGINT PRIMARY KEY, name TEXT, price DOUBLE PRECISION, added TIMESTAMPTZ)")
	return err
}

func (db *database) fill(ctx context.Context, rows int64) error {
	err := db.create(ctx)
	if err == nil {
		err = db.load(ctx, rows)
	}
	if err == nil && db.settle != "" {
		_, err = db.ExecContext(ctx, db.settle)
	}
	return err
}

const selectItems = "SELECT id, name, price, added FROM " + table

func (db *database) lookUp(ctx context.Context, queries, stored int64, answer *digest) error {
	statement, err := db.PrepareContext(ctx, selectItems+" WHERE id = $1")
	if err != nil {
		return err
	}
	defer statement.Close()
	const stride = 7919 // a prime, so that keys are scattered
	var it item
	for i := range queries {
		if err := statement.QueryRowContext(ctx, i*stride%stored).Scan(&it.id, &it.name, &it.price, &it.added); err != nil {
			return err
		}
		answer.add(&it)
	}
	return nil
}

func (db *database) insert(ctx context.Context, rows int64) error {
	statement, err := db.PrepareContext(ctx, "INSERT INTO "+table+" VALUES ($1, $2, $3, $4)")
	if err != nil {
		return err
	}
	defer statement.Close()
	for id := range rows {
		it := itemOf(id)
		if _, err := statement.ExecContext(ctx, it.id, it.name, it.price, it.added); err != nil {
			return err
		}
	}
	return nil
}

func (db *database) readAll(ctx context.Context, answer *digest) error {
	rows, err := db.QueryContext(ctx, selectItems)
	if err != nil {
		return err
	}
	defer rows.Close()
	var it item
	for rows.Next() {
		if err := rows.Scan(&it.id, &it.name, &it.price, &it.added); err != nil {
			return err
		}
		answer.add(&it)
	}
	return rows.Err()
}
