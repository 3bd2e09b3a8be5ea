package wait_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/sql/wait"
)

func TestWaitsEndOnTimeOrWithTheContext(t *testing.T) {
	for name, waitFor := range map[string]func(context.Context, time.Duration) error{
		"Sleep": wait.Sleep,
		"AwaitTimed": func(ctx context.Context, d time.Duration) error {
			due := time.Now().Add(d)
			return new(wait.Mutex).AwaitTimed(ctx, func() (bool, time.Time) { return !time.Now().Before(due), due })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := waitFor(ctx, time.Second); err != nil || time.Since(start) != time.Second {
				t.Errorf("%s for a second: %v after %s", name, err, time.Since(start))
			}
			if err := waitFor(ctx, time.Hour); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Minute {
				t.Errorf("%s past the deadline: %v after %s", name, err, time.Since(start))
			}
		})
	}
}

func TestUpdateWakesEveryWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu wait.Mutex
		var waiters sync.WaitGroup
		turn := 0
		for own := 1; own <= 10; own++ {
			waiters.Go(func() {
				if err := mu.Await(t.Context(), func() bool { return turn == own }); err != nil {
					t.Error(err)
				}
				mu.Update(func() { turn++ })
			})
		}
		synctest.Wait()
		mu.Update(func() { turn++ })
		waiters.Wait()
	})
}

func TestAwaitPrefersWhatHoldsAlready(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := new(wait.Mutex).Await(ctx, func() bool { return true }); err != nil {
		t.Error(err)
	}
}
