// Package lazyfunctions keeps iceberg-go from parsing Substrait's function definitions as the process starts.
//
// The library does that in a package variable's initializer. It takes 65 ms and 32 MB, several times the rest of
// Millrace's start, and only filters on rows use the result. So this package hands that one caller an empty
// collection, and fills it on demand. Go initializes the packages that are ready in the order of their import
// paths, which puts this one after Substrait's extensions, and before the rest of Substrait, which the library needs first.
// So it must import nothing else that is late. If that ever fails, the start is merely slow, and a test says so.
package lazyfunctions

import (
	"bytes"
	"io/fs"
	"path"
	"runtime"
	"strings"
	"sync"
	_ "unsafe" // for go:linkname

	"github.com/substrait-io/substrait"
	"github.com/substrait-io/substrait-go/v8/extensions"
)

//go:linkname defaultCollection github.com/substrait-io/substrait-go/v8/extensions.getDefaultCollectionOnce
var defaultCollection func() (*extensions.Collection, error)

// deferred is what the library has been given, or nil.
var deferred *extensions.Collection

func init() {
	load := defaultCollection
	defaultCollection = func() (*extensions.Collection, error) {
		const pastSubstrait = 3 // this, GetDefaultCollection and GetDefaultCollectionWithNoError
		if _, file, _, _ := runtime.Caller(pastSubstrait); !strings.HasSuffix(file, "/table/substrait/substrait.go") {
			return load()
		}
		deferred = new(extensions.Collection)
		const urn = "extension:millrace:none" // a collection cannot be used before its first load
		return deferred, deferred.Load(urn, strings.NewReader("urn: "+urn))
	}
}

// IsDeferred reports whether the library has started without the definitions.
func IsDeferred() bool { return deferred != nil }

// Load gives the library the definitions, the first time.
var Load = sync.OnceFunc(func() {
	definitions := substrait.GetSubstraitExtensionsFS()
	names, err := fs.Glob(definitions, "extensions/functions_*.yaml")
	for i := 0; i < len(names) && err == nil && IsDeferred(); i++ {
		text, _ := definitions.ReadFile(names[i])
		err = deferred.Load(extensions.SubstraitDefaultURIPrefix+path.Base(names[i]), bytes.NewReader(text))
	}
	if err != nil {
		panic(err) // they are part of the binary
	}
})
