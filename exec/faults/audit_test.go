package faults

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk/disktest"
)

func TestNoCrashLeavesAChangeOutOfTheAuditLog(t *testing.T) {
	files := disktest.New(smallDisk)
	e := open(t, files, "/data")
	e.run(`CREATE TABLE first (n INTEGER)`)
	// What a power cut would leave is taken at each sync, from the change's to that of its outcome.
	var mu sync.Mutex
	var crashes []*disktest.FS
	files.Inject(func(op disktest.Operation) error {
		if mu.Lock(); op.Kind == "sync" {
			crashes = append(crashes, files.AfterPowerCut(rand.New(rand.NewPCG(1, 1))))
		}
		mu.Unlock()
		return nil
	})
	e.run(`CREATE TABLE t (n INTEGER)`)
	files.Inject(nil)
	e.expectError(`DROP TABLE missing`, sqlerr.UndefinedTable, "missing")

	mu.Lock()
	defer mu.Unlock()
	created := 0
	for _, crashed := range crashes {
		if after := open(t, crashed, "/data"); after.run(`SELECT name FROM sys.relations WHERE name = 't'`) != "" {
			created++
			after.expect(`SELECT count(*) FROM sys.audit_log WHERE object = 't' AND outcome IN ('ok', 'interrupted')`, "1")
		}
	}
	if created == 0 {
		t.Errorf("none of %d crashes came after the change", len(crashes))
	}
	after := open(t, files.AfterPowerCut(rand.New(rand.NewPCG(1, 2))), "/data")
	after.run(`DROP TABLE t`)
	after.expect(`SELECT id, object, outcome FROM sys.audit_log`, "1|first|ok 2|t|ok 3|missing|refused 4|t|ok")
}

func TestADropOnAFullDiskIsAudited(t *testing.T) {
	files := disktest.New(smallDisk)
	e := open(t, files, "/data")
	e.run(`CREATE TABLE t (n INTEGER)`)
	files.Leave(0)
	e.run(`DROP TABLE t`)
	e.expect(`SELECT command, outcome FROM sys.audit_log`, "CREATE TABLE|ok DROP TABLE|ok")
}
