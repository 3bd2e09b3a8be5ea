package faults

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk/disktest"
)

// insertNoise returns a statement that adds the nth hundred rows of some 650 bytes, which hardly compress.
func insertNoise(table string, n int) string {
	return fmt.Sprintf(`INSERT INTO %s SELECT i, string_agg(md5((i * 100 + j)::text), '')
		FROM generate_series(%d00, %[2]d99) a(i), generate_series(1, 20) b(j) GROUP BY i`, table, n)
}

// fill writes until the disk is full, and returns how many rows it took.
func (e *engine) fill(table string) (rows int) {
	e.t.Helper()
	for n, refusals := 0, 0; refusals < 3; {
		_, err := e.try(insertNoise(table, n))
		switch {
		case err == nil:
			n, rows, refusals = n+1, rows+100, 0
		case hasCode(err, sqlerr.DiskFull): // until a compaction has ended, perhaps
			refusals++
			time.Sleep(50 * time.Millisecond)
		default:
			e.t.Fatal(err)
		}
	}
	return rows
}

func TestDeletingFreesAFullDisk(t *testing.T) {
	for _, free := range []string{`DROP TABLE big`, `DELETE FROM big`, `DELETE FROM big WHERE id < 2000`} {
		t.Run(free, func(t *testing.T) {
			t.Parallel()
			files := disktest.New(2 * smallDisk)
			e := open(t, files, "/data")
			e.run(`CREATE TABLE big (id INTEGER PRIMARY KEY, noise TEXT); CREATE TABLE small (id INTEGER PRIMARY KEY, noise TEXT)`)
			rows := e.fill("big")
			if rows*640 < smallDisk {
				t.Errorf("the disk was full after %d rows", rows)
			}
			e.expect(`SELECT count(*) FROM big`, fmt.Sprint(rows))
			e.close()

			e = open(t, files, "/data")
			e.expect(`SELECT count(*) FROM big`, fmt.Sprint(rows))
			if e.run(free); strings.Contains(free, "WHERE") {
				e.close()
				e = open(t, files, "/data")
			}
			for n := range 10 {
				e.run(insertNoise("small", n))
			}
		})
	}
}

func TestAnotherProcessFillsTheDisk(t *testing.T) {
	files := disktest.New(smallDisk)
	e := open(t, files, "/data")
	e.run(`CREATE TABLE t (n INTEGER) APPEND ONLY; CREATE TABLE spare (n INTEGER); CREATE TABLE kept (n INTEGER);
		CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM t;
		CREATE MATERIALIZED VIEW unwanted AS SELECT count(*) FROM t;
		CREATE MATERIALIZED VIEW remaining AS SELECT count(*) FROM kept;
		CREATE SINK k FROM t WITH (connector = 'file', path = '/out');
		INSERT INTO kept VALUES (1), (2); FLUSH; INSERT INTO t VALUES (1), (2)`)
	for _, reopens := range []bool{false, true} {
		if files.Leave(0); reopens {
			_ = e.Close() // its last checkpoints may be refused
			e = open(t, files, "/data")
		}
		for _, write := range []string{
			`INSERT INTO t VALUES (4)`, `UPDATE kept SET n = 0`, `CREATE TABLE u (n INTEGER)`,
			`CREATE FUNCTION f() RETURNS INTEGER RETURN 1`, `CREATE MATERIALIZED VIEW v AS SELECT * FROM t`,
		} {
			e.expectError(write, sqlerr.DiskFull, "no space left on device")
		}
		e.expect(`SELECT * FROM total`, "3")
		e.run(`DROP TABLE IF EXISTS spare; DROP MATERIALIZED VIEW IF EXISTS unwanted; DELETE FROM kept WHERE n = 1`)
		e.expect(`SELECT * FROM remaining`, "1")
		files.Leave(smallDisk)
		e.run(`CREATE TABLE IF NOT EXISTS spare (n INTEGER); INSERT INTO spare VALUES (1)`)
	}
	e.run(`INSERT INTO t VALUES (8)`)
	e.await(`FLUSH; SELECT * FROM total`, "11")
	if got := fmt.Sprintf("%q", published(files)); got != `["{\"n\":1}\n" "{\"n\":2}\n" "{\"n\":8}\n"]` {
		t.Errorf("the sink has %s", got)
	}
}

func TestAWriteThatTheDiskFillsUnderWaits(t *testing.T) {
	files := disktest.New(smallDisk)
	e := open(t, files, "/data")
	e.run(`CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1)`)
	// The other process takes whatever is freed, the reserve too.
	attempts, waiting := 0, make(chan struct{})
	files.Inject(func(op disktest.Operation) error {
		if op.Kind == "write" {
			files.Leave(0)
			if attempts++; attempts == 3 {
				close(waiting)
			}
		}
		return nil
	})
	var write sync.WaitGroup
	write.Go(func() {
		if _, err := (&engine{e.Engine, t, e.NewSession(nil)}).try(`INSERT INTO t VALUES (2)`); err != nil {
			t.Error(err)
		}
	})
	<-waiting
	e.expect(`SELECT sum(n) FROM t`, "1")
	files.Inject(nil)
	files.Leave(smallDisk)
	write.Wait()
	e.expect(`SELECT sum(n) FROM t`, "3")
}
