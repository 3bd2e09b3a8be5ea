package udf

import (
	"errors"
	"time"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/catalog"
)

const (
	defaultConcurrency = 16
	maxConcurrency     = 1024
	maxRetries         = 100
	defaultRetryDelay  = 100 * time.Millisecond
)

// readAsync returns nil for a function that is not async. The set keeps any fault.
func readAsync(kind expr.FunctionKind, set *options.Set) *catalog.Async {
	async := &catalog.Async{
		Concurrency: options.Get(set, "concurrency", defaultConcurrency, options.Between(1, maxConcurrency)),
		Ordered:     set.Bool("ordered", true),
		RetryDelay:  set.Duration("retry_delay", defaultRetryDelay),
	}
	switch {
	case !set.Bool("async", false):
		refuse(set, "retries", "only a function with async = true is tried again")
		if set.String("async", "") == "" {
			for _, name := range []string{"concurrency", "ordered", "retry_delay"} {
				refuse(set, name, "it needs async = true")
			}
		}
		return nil
	case kind == expr.AggregateFunction:
		refuse(set, "async", "each call of an aggregate needs the state that the last one left, so they cannot overlap")
	}
	async.Retries = options.Get(set, "retries", 0, options.Between(0, maxRetries))
	return async
}

// refuse makes any value of an option a fault.
func refuse(set *options.Set, name, why string) {
	options.Get(set, name, false, func(string) (bool, error) { return false, errors.New(why) })
}
