package upkeep

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/storage/lake"
)

func TestTheLockHasOneHolder(t *testing.T) {
	f := newFixture(t, nil)
	_, unlock, err := Lock(t.Context(), f.Table)
	must(0, err)
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, _, err := Lock(impatient, f.Table); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second Lock: %v", err)
	}
	unlock()
	f.do(RewriteManifests, "no manifests")
}

// severable is files that their user can be cut off from.
type severable struct {
	lake.Files
	isCut atomic.Bool
}

func (s *severable) CreateNew(name string, content []byte) error {
	if s.isCut.Load() {
		return fs.ErrClosed
	}
	return s.Files.CreateNew(name, content)
}

func TestALeasePassesFromHolderToHolder(t *testing.T) {
	f := newFixture(t, nil)
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var holders atomic.Int32
		var all sync.WaitGroup
		for i := range 3 {
			all.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				held, release, err := (&lease{files: f.files, folder: f.Dir + "/lease", term: leaseTerm}).hold(t.Context())
				must(0, err)
				holders.Add(1)
				time.Sleep(2 * leaseTerm)
				if others := holders.Add(-1); others != 0 || held.Err() != nil {
					t.Errorf("%d other holders, %v", others, held.Err())
				}
				release()
			})
		}
		all.Wait()
		if took := time.Since(began); took > 6*leaseTerm+time.Second {
			t.Errorf("three turns took %s on the test's clock", took)
		}
	})
}

func TestALeaseOutlivesItsHolderBriefly(t *testing.T) {
	f := newFixture(t, nil)
	synctest.Test(t, func(t *testing.T) {
		files := &severable{Files: f.files}
		lost, releaseLost, err := (&lease{files: files, folder: f.Dir + "/lease", term: leaseTerm}).hold(t.Context())
		must(0, err)
		defer releaseLost()
		files.isCut.Store(true)
		began := time.Now()
		_, release, err := (&lease{files: f.files, folder: f.Dir + "/lease", term: leaseTerm}).hold(t.Context())
		must(0, err)
		defer release()
		if cause := context.Cause(lost); cause == nil || !strings.Contains(cause.Error(), "lost the upkeep lock") || time.Since(began) != leaseTerm {
			t.Errorf("taken after %s on the test's clock, from a holder that knows %v", time.Since(began), cause)
		}
	})
}
