package lake

import (
	"context"
	"crypto/rand"
	"net/url"
	"sync"

	iceio "github.com/apache/iceberg-go/io"

	"github.com/millrace-sql/millrace/storage/objectstore"
)

// Files is what the FS of a loaded table is. It reaches either local files or objects, as the table's location says.
//
// As in other engines, a path is taken as it is written: nothing in it is escaped. An error for a missing file wraps fs.ErrNotExist.
// A file is durable once it is closed. WalkDir gives whole paths, spelled as its root is.
type Files interface {
	iceio.WriteFileIO
	iceio.ListableIO
	iceio.ReadFileIO
	// CreateNew is WriteFile that fails with fs.ErrExist rather than replace anything.
	CreateNew(name string, content []byte) error
}

// storesKey is the catalog property that has the id of a connection's stores. The library
// makes file systems by one registry for the process, and tells it only such properties.
const storesKey = "millrace.connection"

var openStores sync.Map // by id

// stores is one connection's way to its objects.
type stores struct {
	id     string
	access objectstore.Access
	// ctx lasts as long as the connection, since the library keeps a file system beyond the call that made it.
	ctx    context.Context
	cancel context.CancelFunc

	mu sync.Mutex
	// buckets has those that were reached with vended, the credentials that a catalog gave last.
	buckets map[string]*objectstore.Bucket
	vended  objectstore.Granted
}

func newStores(ctx context.Context, access objectstore.Access) *stores {
	registerFiles()
	s := &stores{id: rand.Text(), access: access, buckets: map[string]*objectstore.Bucket{}}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	openStores.Store(s.id, s)
	return s
}

func (s *stores) close() {
	s.cancel()
	openStores.Delete(s.id)
}

func (s *stores) bucket(name string, vended objectstore.Granted) (_ *objectstore.Bucket, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if vended != s.vended {
		clear(s.buckets)
		s.vended = vended
	}
	bucket := s.buckets[name]
	if bucket == nil {
		if bucket, err = s.access.Or(vended).Connect(s.ctx, name); err == nil {
			s.buckets[name] = bucket
		}
	}
	return bucket, err
}

var registerFiles = sync.OnceFunc(func() {
	for _, scheme := range []string{"", "file"} {
		iceio.Unregister(scheme)
		iceio.Register(scheme, func(context.Context, *url.URL, map[string]string) (iceio.IO, error) { return localFiles{}, nil })
	}
	for _, scheme := range objectSchemes {
		iceio.Unregister(scheme)
		iceio.Register(scheme, newObjectFiles)
	}
})
