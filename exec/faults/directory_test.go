package faults

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/disk/disktest"
)

func expectRefusal(t *testing.T, dir string, code sqlerr.Code, text string) {
	t.Helper()
	before := tree(disk.OS{}, dir)
	_, err := exec.Open(exec.Config{DataDir: dir})
	if expectError(t, err, code, text); !maps.Equal(before, tree(disk.OS{}, dir)) {
		t.Errorf("the directory was changed, for %v", err)
	}
}

func TestADirectoryThatCannotBeUsedIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	plant(disk.OS{}, dir, map[string]string{"notes.txt": "other names are free"})
	e := open(t, disk.OS{}, dir)
	// The engine that has it open changes it meanwhile, so its files cannot be compared.
	if _, err := exec.Open(exec.Config{DataDir: dir}); err == nil || sqlerr.From(err).Code != sqlerr.ObjectInUse {
		t.Errorf("a second engine got %v", err)
	}
	e.expect(`CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1); SELECT n FROM t`, "1")
	e.close()
	expectRefusal(t, filepath.Join(dir, "store"), sqlerr.ObjectNotInRequiredState, "is not a Millrace data directory")
	plant(disk.OS{}, dir, map[string]string{"FORMAT": "millrace 2\n"})
	expectRefusal(t, dir, sqlerr.ObjectNotInRequiredState, "format version 2")

	for _, name := range []string{"FORMAT", "PG_VERSION", "store/000001.log", "store/OPTIONS-000003", "artifacts/report.pdf"} {
		dir := t.TempDir()
		plant(disk.OS{}, dir, map[string]string{name: "15"})
		expectRefusal(t, dir, sqlerr.ObjectNotInRequiredState, "is not a Millrace data directory")
	}
}

func TestADamagedArtifactFailsOnlyWhatNeedsIt(t *testing.T) {
	const createBad = `CREATE OR REPLACE FUNCTION bad(n INTEGER) RETURNS INTEGER RETURN n * 2`
	files := disktest.New(smallDisk)
	e := open(t, files, "/data")
	e.run(createBad + `; CREATE FUNCTION good(n INTEGER) RETURNS INTEGER RETURN n + 1; CREATE TABLE t (n INTEGER);
		CREATE MATERIALIZED VIEW needs AS SELECT sum(bad(n)) FROM t; CREATE MATERIALIZED VIEW other AS SELECT sum(good(n)) FROM t;
		INSERT INTO t VALUES (10)`)
	name := "artifacts/" + e.run(`SELECT digest FROM sys.functions WHERE name = 'bad'`)
	e.close()
	content := []byte(tree(files, "/data")[name])
	content[len(content)/2] ^= 1
	plant(files, "/data", map[string]string{name: string(content)})

	e = open(t, files, "/data")
	e.run(`INSERT INTO t VALUES (20); BACKUP TO '/backup'`)
	e.expect(`SELECT count(*) FROM sys.functions; SELECT * FROM other`, "2 32")
	e.expectError(`SELECT bad(1)`, sqlerr.DataCorrupted, "does not match its digest")
	e.expectError(`SELECT * FROM needs`, sqlerr.DataCorrupted, "does not match its digest")
	e.run(createBad + `; ALTER MATERIALIZED VIEW needs RESUME`)
	e.expect(`SELECT * FROM needs`, "60")
}

const production = `CREATE TABLE t (n INTEGER) APPEND ONLY;
	CREATE FUNCTION twice(n INTEGER) RETURNS INTEGER RETURN n * 2;
	CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n, sum(twice(n)) AS doubled FROM t;
	CREATE SINK k FROM t WITH (connector = 'file', path = '/out', checkpoint_interval = '2ms', roll_interval = '1 hour');
	INSERT INTO t VALUES (1), (2)`

// wholeBackup is true of a directory in which the view agrees with the table, and the function runs.
const wholeBackup = `SELECT n >= 2 AND n = (SELECT count(*) FROM t) AND doubled = (SELECT sum(twice(n)) FROM t) FROM total`

func TestABackupOpensWithItsSinksPaused(t *testing.T) {
	files := disktest.New(4 * smallDisk)
	e := open(t, files, "/data")
	e.run(production)
	var writer sync.WaitGroup
	writer.Go(func() {
		other := &engine{e.Engine, t, e.NewSession(nil)}
		for range 200 {
			must(other.try(`INSERT INTO t SELECT max(n) + 1 FROM t`))
		}
	})
	backups := []string{"/backups/a", "/backups/b", "/data/c"}
	for _, dir := range backups {
		e.run(`BACKUP TO '` + dir + `'`)
	}
	writer.Wait()

	files = files.AfterPowerCut(rand.New(rand.NewPCG(*seed, 0)))
	output := tree(files, "/out")
	for _, dir := range slices.Concat(backups, backups) {
		restored := open(t, files, dir)
		restored.expect(`INSERT INTO t VALUES (0); FLUSH;`+wholeBackup, "t")
		restored.expect(`SELECT state FROM sys.queries WHERE name IN ('k', 'total') ORDER BY name`, "paused running")
		restored.close()
	}
	if !maps.Equal(output, tree(files, "/out")) {
		t.Error("a backup wrote to the directory of a sink")
	}

	restored := open(t, files, backups[0])
	restored.run(`ALTER SINK k RESUME`)
	restored.close()
	open(t, files, backups[0]).expect(`SELECT state FROM sys.queries WHERE name = 'k'`, "running")
}

func TestABackupOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	e := open(t, disk.OS{}, "data")
	plant(disk.OS{}, dir, map[string]string{"used/file": "mine"})
	must(0, os.Mkdir("empty", 0o700))
	must(0, os.Symlink("data/store", "link"))
	e.run(`CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (7); BACKUP TO 'empty'`)
	for _, target := range []string{"used", "empty", "data", "."} {
		e.expectError(`BACKUP TO '`+target+`'`, sqlerr.DuplicateFile, "is not empty")
	}
	e.expectError(`BACKUP TO 'used/file'`, sqlerr.IOError, "not a directory")
	for _, target := range []string{"data/store/copy", "data/artifacts", "link/copy"} {
		e.expectError(`BACKUP TO '`+target+`'`, sqlerr.InvalidParameterValue, "part of the data directory")
	}
	e.expectError(`BACKUP TO 's3://bucket'`, sqlerr.InvalidParameterValue, "local directory")
	if got := tree(disk.OS{}, "used"); len(got) != 1 || got["file"] != "mine" {
		t.Errorf("got %q", got)
	}
	open(t, disk.OS{}, "empty").expect(`SELECT * FROM t`, "7")
	open(t, nil, "").expectError(`BACKUP TO 'nowhere'`, sqlerr.ObjectNotInRequiredState, "no data directory")
}

func TestABackupThatStopsNeverLooksGood(t *testing.T) {
	files, random := disktest.New(4*smallDisk), rand.New(rand.NewPCG(*seed, 0))
	e := open(t, files, "/data")
	e.run(production)
	for at, reached := 1, true; reached; at++ {
		var survivors []*disktest.FS
		operations := 0
		files.Inject(func(op disktest.Operation) error {
			if !strings.HasPrefix(op.Path, "/backup") {
				return nil
			}
			if operations++; operations != at {
				return nil
			}
			survivors = append(survivors, files.AfterKill(), files.AfterPowerCut(random))
			return syscall.ENOSPC
		})
		_, err := e.try(`BACKUP TO '/backup'`)
		files.Inject(nil)
		if reached = operations >= at; err == nil {
			survivors = append(survivors, files.AfterPowerCut(random))
		} else if left := tree(files, "/backup"); !hasCode(err, sqlerr.DiskFull) || len(left) > 0 {
			t.Errorf("at operation %d: %v, leaving %q", at, err, slices.Collect(maps.Keys(left)))
		}
		for i, survivor := range survivors {
			if isPromised := err == nil && i == len(survivors)-1; isPromised || len(tree(survivor, "/backup")) > 0 {
				restored, err := tryOpen(t, exec.Config{FS: survivor, DataDir: "/backup"})
				if err != nil && !isPromised {
					expectError(t, err, sqlerr.ObjectNotInRequiredState, "a backup that did not finish")
					continue
				}
				must(restored, err).expect(wholeBackup, "t")
				restored.close()
			}
		}
		must(0, disk.RemoveAll(files, "/backup"))
	}
}
