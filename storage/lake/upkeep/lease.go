package upkeep

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/lake"
)

// A lease is a lock that needs only the creation of a file that does not exist.
//
// Its folder has numbered files, of which the highest counts: it holds its owner's token, or nothing if the lease is free.
// To take, renew or free the lease is to create the next number. A number that a waiter has seen stand for a whole term
// belongs to a dead owner, so no two clocks are ever compared.
type lease struct {
	files  lake.Files
	folder string
	term   time.Duration
	number int // the highest that is known
}

// A bucket of tables may take only the names of Iceberg's layout, so a lease's files are named as data files are.
const leaseSuffix = ".avro"

var errOvertaken = errors.New("another process has taken the lease")

// hold waits for the lease, and renews it until release is called.
func (l *lease) hold(ctx context.Context) (held context.Context, release func(), err error) {
	token := []byte(rand.Text())
	renewed, err := l.take(ctx, token)
	if err != nil {
		return nil, nil, err
	}
	held, end := context.WithCancelCause(ctx)
	lose := func() { end(sqlerr.New(sqlerr.ObjectInUse, "lost the upkeep lock at %s", l.folder)) }
	// The owner stops well before anyone may take over.
	validity := l.term * 2 / 3
	expiry := time.AfterFunc(validity-time.Since(renewed), lose)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer expiry.Stop()
		for wait.Sleep(held, l.term/6) == nil {
			began := time.Now()
			if err := l.advance(token); err == nil {
				expiry.Reset(validity - time.Since(began))
			} else if errors.Is(err, errOvertaken) {
				lose()
				return
			}
		}
		_ = l.advance(nil) // or else it runs out
	}()
	return held, func() {
		end(nil)
		select {
		case <-done:
		case <-time.After(l.term / 3):
		}
	}, nil
}

// take returns a time from before the lease was its caller's.
func (l *lease) take(ctx context.Context, token []byte) (time.Time, error) {
	for since := time.Now(); ; {
		highest, isFree, _, err := l.survey()
		if err != nil {
			return time.Time{}, err
		}
		now := time.Now()
		if highest != l.number {
			l.number, since = highest, now
		}
		if isFree || now.Sub(since) >= l.term {
			if err := l.advance(token); !errors.Is(err, errOvertaken) {
				return now, err
			}
		}
		if wait.Sleep(ctx, l.term/60) != nil {
			return time.Time{}, context.Cause(ctx)
		}
	}
}

// advance creates the next number.
func (l *lease) advance(content []byte) error {
	next := l.folder + "/" + strconv.Itoa(l.number+1) + leaseSuffix
	if err := l.files.CreateNew(next, content); errors.Is(err, fs.ErrExist) {
		// It may be this lease's own, from a request whose answer was lost.
		found, err := l.files.ReadFile(next)
		if errors.Is(err, fs.ErrNotExist) || err == nil && string(found) != string(content) {
			return errOvertaken
		} else if err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	// The number may have been used and removed long ago.
	highest, _, older, err := l.survey()
	if err != nil {
		return err
	}
	if highest > l.number+1 {
		return errOvertaken
	}
	l.number++
	for _, name := range older {
		_ = l.files.Remove(name) // or else the next step does
	}
	return nil
}

func (l *lease) survey() (highest int, isFree bool, older []string, err error) {
	isFree = true
	names := map[int]string{}
	err = walk(l.files, l.folder, func(name string, info fs.FileInfo) {
		if number, err := strconv.Atoi(strings.TrimSuffix(path.Base(name), leaseSuffix)); err == nil {
			names[number] = name
			if number > highest {
				highest, isFree = number, info.Size() == 0
			}
		}
	})
	for number, name := range names {
		if number < highest {
			older = append(older, name)
		}
	}
	return highest, isFree, older, err
}
