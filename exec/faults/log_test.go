package faults

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/storage/disk/disktest"
)

func TestAShutdownWithoutACheckpointIsLogged(t *testing.T) {
	var log strings.Builder
	files := disktest.New(smallDisk)
	e := must(tryOpen(t, exec.Config{FS: files, DataDir: "/data", Workers: 2, IsService: true, Logger: slog.New(slog.NewTextHandler(&log, nil))}))
	e.run(`CREATE TABLE t (n INTEGER); CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t; FLUSH`)
	files.Leave(0)
	if e.close(); !strings.Contains(log.String(), `but could not take a checkpoint" query=v`) {
		t.Error(log.String())
	}
}
