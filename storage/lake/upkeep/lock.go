package upkeep

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
)

const (
	// lockName is hidden, so every engine's orphan deletion passes it by.
	lockName = "_millrace_lock"

	fileLockPoll = 25 * time.Millisecond
	leaseTerm    = 15 * time.Second
)

// Lock waits for the table's turn at upkeep, among all processes. Work under it uses held, which ends if the lock is lost.
// A local table has the system's file lock, which ends with its process. One in an object store has a lease.
func Lock(ctx context.Context, t *lake.Table) (held context.Context, unlock func(), err error) {
	held, unlock, err = lock(ctx, t)
	if err != nil && ctx.Err() != nil {
		return nil, nil, sqlerr.From(context.Cause(ctx))
	} else if err != nil {
		return nil, nil, t.Explain(err)
	}
	return held, unlock, nil
}

func lock(ctx context.Context, t *lake.Table) (context.Context, func(), error) {
	current, err := t.Load(ctx)
	if err != nil {
		return nil, nil, err
	}
	location := strings.TrimSuffix(current.Location(), "/")
	if path, isLocal := lake.LocalPath(location + "/metadata/" + lockName); isLocal {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, nil, err
		}
		file := flock.New(path, flock.SetPermissions(0o666))
		_, err := file.TryLockContext(ctx, fileLockPoll)
		return ctx, func() { _ = file.Unlock() }, err
	}
	files, err := filesOf(ctx, current)
	if err != nil {
		return nil, nil, err
	}
	return (&lease{files: files, folder: location + "/data/" + lockName, term: leaseTerm}).hold(ctx)
}
