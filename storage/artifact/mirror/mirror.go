// Package mirror keeps artifacts in a bucket as well as in the engine's own store.
//
// The bucket has each at PREFIX/OWNER/DIGEST. An engine writes and removes only under its
// own OWNER, so any number of them can share a prefix. It reads its own store first, so it
// starts and runs while the bucket cannot be reached, and mends that store from the bucket.
package mirror

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/storage/objectstore"
)

// maxArtifactBytes is far above any module or pack, and keeps a wrong object from filling memory.
const maxArtifactBytes = 1 << 30

// Store is an artifact.Store.
type Store struct {
	local artifact.Store
	url   objectstore.URL
	owner string
	// uploaded holds the digests that Put need not send again, such as that of a language's pack.
	uploaded sync.Map
}

// ParseURL checks the URL of a prefix for artifacts.
func ParseURL(text string) (objectstore.URL, error) {
	if !objectstore.IsURL(text) {
		return objectstore.URL{}, sqlerr.New(sqlerr.InvalidParameterValue, "the URL for artifacts must start with s3://").
			WithHint("Write s3://bucket/prefix. Without one, artifacts are kept in the data directory.")
	}
	return objectstore.Parse(text)
}

// New returns the mirror of local at url.
func New(local artifact.Store, url objectstore.URL, owner string) *Store {
	return &Store{local: local, url: url, owner: owner}
}

func (s *Store) key(digest string) string { return s.url.Under(s.owner + "/" + digest) }

func (s *Store) connect(ctx context.Context) (*objectstore.Bucket, error) {
	return objectstore.Access{}.Connect(ctx, s.url.Bucket)
}

// URL implements artifact.Store.
func (s *Store) URL(digest string) string {
	return objectstore.URL{Bucket: s.url.Bucket, Key: s.key(digest)}.String()
}

// Put implements artifact.Store. It fails unless both places have the artifact.
func (s *Store) Put(content []byte) (string, error) {
	ctx := context.Background()
	digest := artifact.Digest(content)
	if _, isThere := s.uploaded.Load(digest); !isThere {
		bucket, err := s.connect(ctx)
		if err == nil {
			err = s.upload(ctx, bucket, digest, content)
		}
		if err != nil {
			return "", sqlerr.From(err).Within("could not store the function's artifact")
		}
	}
	return s.local.Put(content)
}

func (s *Store) upload(ctx context.Context, bucket *objectstore.Bucket, digest string, content []byte) error {
	err := bucket.Put(ctx, s.key(digest), bytes.NewReader(content), int64(len(content)), objectstore.Replace)
	if err == nil {
		s.uploaded.Store(digest, true)
	}
	return err
}

// Get implements artifact.Store. A data directory that has moved finds its artifacts under its former owner.
func (s *Store) Get(digest string) ([]byte, error) {
	content, lost := s.local.Get(digest)
	if lost == nil {
		return content, nil
	}
	ctx := context.Background()
	bucket, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	var copies []objectstore.Object
	err = bucket.List(ctx, s.url.Under(""), false, func(o objectstore.Object) {
		if path.Base(o.Key) == digest {
			copies = append(copies, o)
		}
	})
	for _, object := range copies {
		if content, err = s.download(ctx, bucket, object); err == nil {
			return content, nil
		}
	}
	s.uploaded.Delete(digest)
	return nil, cmp.Or(err, lost)
}

// download checks an object against its name, and puts it in the local store.
func (s *Store) download(ctx context.Context, bucket *objectstore.Bucket, object objectstore.Object) ([]byte, error) {
	content := make([]byte, min(object.Size, maxArtifactBytes))
	if err := bucket.Read(ctx, object, content, 0); err != nil {
		return nil, err
	}
	if artifact.Digest(content) != path.Base(object.Key) {
		return nil, artifact.Damaged(bucket.URL(object.Key))
	}
	_, err := s.local.Put(content)
	return content, err
}

// own returns the bucket, and the owner's artifacts in it by their digests.
func (s *Store) own(ctx context.Context) (*objectstore.Bucket, map[string]objectstore.Object, error) {
	bucket, err := s.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	objects, prefix := map[string]objectstore.Object{}, s.key("")
	return bucket, objects, bucket.List(ctx, prefix, true, func(o objectstore.Object) {
		if name := strings.TrimPrefix(o.Key, prefix); artifact.IsDigest(name) {
			objects[name] = o
		}
	})
}

// Retain implements artifact.Store. An artifact that is removed from both places counts once.
func (s *Store) Retain(needed map[string]bool) (int, error) {
	s.uploaded.Clear()
	removedHere, err := s.local.Retain(needed)
	if err != nil {
		return removedHere, err
	}
	ctx := context.Background()
	bucket, objects, err := s.own(ctx)
	removed := 0
	for digest, object := range objects {
		if !needed[digest] && err == nil {
			err, removed = bucket.Delete(ctx, object.Key), removed+1
		}
	}
	return max(removed, removedHere), err
}

// Upload gives the bucket those of the artifacts that it lacks.
func (s *Store) Upload(ctx context.Context, digests map[string]bool) error {
	if len(digests) == 0 {
		return nil
	}
	bucket, objects, err := s.own(ctx)
	if err != nil {
		return err
	}
	var failures error
	for digest := range digests {
		if _, isThere := objects[digest]; !isThere {
			content, err := s.Get(digest)
			if err == nil {
				err = s.upload(ctx, bucket, digest, content)
			}
			failures = cmp.Or(failures, err)
		}
	}
	return failures
}
