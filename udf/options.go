package udf

import (
	"errors"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/catalog"
)

const (
	defaultTimeout = 10 * time.Second
	defaultMemory  = 256 << 20
	minMemory      = 1 << 20
	maxMemory      = 4 << 30 // all that a 32-bit module can address
)

// readOptions takes those that every language has. The set keeps any fault.
func readOptions(spec *catalog.FunctionSpec, set *options.Set) {
	spec.Author = set.String("author", "")
	spec.Description = set.String("description", "")
	spec.Version = set.String("version", "")
	spec.Handler = set.String("handler", "")
	spec.Timeout = set.Duration("timeout", defaultTimeout)
	spec.NullOnError = set.Choice("on_error", "fail", "fail", "null") == "null"
	spec.Async = readAsync(spec.Kind, set)
	spec.MemoryBytes = options.Get(set, "memory", defaultMemory, func(text string) (uint64, error) {
		size, err := options.ParseSize(text)
		if err == nil && (size < minMemory || size > maxMemory) {
			err = errors.New("expected between 1MB and 4GB")
		}
		return size, err
	})
}
