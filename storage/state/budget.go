package state

import (
	"cmp"
	"math/bits"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/storage/kv"
)

// The limit is divided by these. The rest is for the store's cache, rows on their way, and garbage.
const (
	operatorsShare = 4
	filtersShare   = 12
	// An account that holds less than this share is not counted among those that divide the first.
	negligibleShare = 4096
)

// Budget divides an engine's memory among its operators. It is safe for concurrent use.
type Budget struct {
	limit   int64
	tempDir string
	// held is the sum of the accounts, and accounts counts those that are not negligible.
	held, accounts atomic.Int64
	// filtered is how many units the filters in memory stand for.
	filtered atomic.Int64
}

// NewBudget returns the budget of an engine that is to stay within limit bytes. An empty tempDir is the system's.
func NewBudget(limit int64, tempDir string) *Budget { return &Budget{limit: limit, tempDir: tempDir} }

// fairShare is what each account may hold if all are as large.
func (b *Budget) fairShare() int { return int(b.limit / operatorsShare / max(1, b.accounts.Load())) }

// filterWords returns the size of a filter for the given number of units, beside those that there are.
func (b *Budget) filterWords(units int64) int {
	const unitsPerWord, minWords = 4, 64
	room := float64(b.limit/filtersShare/8) * float64(units) / float64(1+units+b.filtered.Load())
	return 1 << (bits.Len64(uint64(max(1, min(units/unitsPerWord, max(minWords, int64(room)))))) - 1)
}

// Lease is what one running query holds of a Budget, and on disk. It is safe for concurrent use.
type Lease struct {
	budget  *Budget
	mu      sync.Mutex
	closers []func()
	// A view that Counting has made has only these, and the budget.
	whole *Lease
	usage *Usage
}

// NewLease returns a lease that holds nothing. The caller closes it.
func (b *Budget) NewLease() *Lease { return &Lease{budget: b} }

func (l *Lease) onClose(closer func()) {
	l = cmp.Or(l.whole, l)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closers = append(l.closers, closer)
}

// Close frees every account, shelf and temporary file, once nothing uses them.
func (l *Lease) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
	l.closers = nil
}

// TempFile returns an empty file that has no name, so that nothing is left of it however the process ends.
// It closes with the lease, if not before.
func (l *Lease) TempFile() (*os.File, error) {
	file, err := kv.TempFile(l.budget.tempDir)
	if err == nil {
		l.onClose(func() { _ = file.Close() })
	}
	return file, err
}

// Account is the memory of one operator in one task. It belongs to one goroutine.
type Account struct {
	budget *Budget
	usage  *Usage
	held   int
}

// NewAccount returns an account that holds nothing.
func (l *Lease) NewAccount() *Account {
	a := &Account{budget: l.budget, usage: l.usage}
	l.onClose(func() { a.Over(0) })
	return a
}

// Over notes how many bytes the account holds, and reports whether it should free them.
func (a *Account) Over(bytes int) bool {
	total := a.budget.held.Load()
	if negligible := int(a.budget.limit / negligibleShare); bytes > negligible && a.held <= negligible {
		a.budget.accounts.Add(1)
	} else if bytes <= negligible && a.held > negligible {
		a.budget.accounts.Add(-1)
	}
	if bytes != a.held {
		a.usage.addMemory(bytes - a.held)
		total, a.held = a.budget.held.Add(int64(bytes-a.held)), bytes
	}
	return total > a.budget.limit/operatorsShare && bytes > a.budget.fairShare()/2
}
