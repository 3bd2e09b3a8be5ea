package udf

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf/grant"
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
	spec.Grants = catalog.Grants{
		Read:    readList(set, "allow_read", grant.CleanDir),
		HTTP:    readList(set, "allow_http", grant.CleanHost),
		Secrets: readList(set, "secrets", func(name string) (string, error) { return name, options.CheckSecretName(name) }),
	}
	spec.MemoryBytes = options.Get(set, "memory", defaultMemory, func(text string) (uint64, error) {
		size, err := options.ParseSize(text)
		if err == nil && (size < minMemory || size > maxMemory) {
			err = errors.New("expected between 1MB and 4GB")
		}
		return size, err
	})
}

// readList returns the items of a comma-separated option, cleaned, in an order that does not depend on the user's.
func readList(set *options.Set, name string, clean func(string) (string, error)) []string {
	return options.Get(set, name, nil, func(text string) (list []string, err error) {
		if strings.TrimSpace(text) == "" {
			return nil, nil
		}
		for item := range strings.SplitSeq(text, ",") {
			if item, err = clean(strings.TrimSpace(item)); err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		slices.Sort(list)
		return slices.Compact(list), nil
	})
}
