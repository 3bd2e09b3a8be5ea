package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/objectstore"
)

// Remote is an s3:// path, with the way to its store.
type Remote struct {
	objectstore.URL
	access objectstore.Access
}

// NewRemote reads the options that go with an s3:// path. It returns nil for any other path.
func NewRemote(path string, opts *options.Set) (_ *Remote, err error) {
	if !objectstore.IsURL(path) {
		return nil, nil
	}
	r := &Remote{}
	if r.URL, err = objectstore.Parse(path); err == nil {
		r.access, err = objectstore.NewAccess(opts)
	}
	return r, err
}

// Connect returns the path's bucket.
func (r *Remote) Connect(ctx context.Context) (*objectstore.Bucket, error) {
	return r.access.Connect(ctx, r.Bucket)
}

// ConnectChecked is Connect for a writer, which would otherwise learn of a wrong bucket or key only once it had rows.
func (r *Remote) ConnectChecked(ctx context.Context) (*objectstore.Bucket, error) {
	bucket, err := r.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return bucket, bucket.Check(ctx, r.Under(""))
}

// bucketTree is the tree of an s3:// path. Its reads last no longer than ctx.
type bucketTree struct {
	ctx    context.Context
	bucket *objectstore.Bucket
	url    objectstore.URL
}

func (t *bucketTree) open(file entry) (handle, error) {
	return newObject(t.ctx, t.bucket, file.info.(objectInfo).Object), nil
}

// list takes the path as a key if there is such an object, and otherwise as a glob or a directory.
func (t *bucketTree) list(ctx context.Context) ([]entry, error) {
	key := t.url.Key
	if key == "" || strings.HasSuffix(key, "/") || strings.Contains(key, "*") {
		return t.expand(ctx)
	}
	exact, err := t.bucket.Stat(ctx, key)
	isDenied := errors.Is(err, objectstore.ErrDenied)
	switch {
	case err == nil && exact.Size > 0:
		return []entry{t.entry(exact)}, nil
	case err != nil && !isDenied && !errors.Is(err, objectstore.ErrNotFound):
		return nil, err
	}
	// An empty object may only mark a directory, and a policy may allow no more than what is under one.
	files, listErr := t.expand(ctx)
	switch mayNotList := errors.Is(listErr, objectstore.ErrDenied); {
	case len(files) > 0, listErr != nil && !mayNotList:
	case isDenied:
		return nil, err
	case err == nil && path.Ext(key) != "":
		return []entry{t.entry(exact)}, nil
	}
	return files, listErr
}

func (t *bucketTree) expand(ctx context.Context) (files []entry, _ error) {
	prefix, pattern := t.url.Under(""), "**"
	directory := prefix
	if first := strings.IndexAny(t.url.Key, globCharacters+`\`); first >= 0 {
		prefix = t.url.Key[:first]
		directory = prefix[:strings.LastIndexByte(prefix, '/')+1]
		pattern = t.url.Key[len(directory):]
	}
	if !doublestar.ValidatePattern(pattern) {
		return nil, badGlob(t.url.String())
	}
	levels := strings.Split(pattern, "/")
	skips := func(name string) bool { return name != "" && isHidden(name) && !slices.Contains(levels, name) }
	shallow := len(levels) == 1 && pattern != "**"
	err := t.bucket.List(ctx, prefix, shallow, func(o objectstore.Object) {
		name, under := strings.CutPrefix(o.Key, directory)
		if under && !isDirectoryMark(o) && doublestar.MatchUnvalidated(pattern, name) && !slices.ContainsFunc(strings.Split(name, "/"), skips) {
			files = append(files, t.entry(o))
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(files, func(a, b entry) int { return cmp.Compare(a.path, b.path) })
	return files, nil
}

// isDirectoryMark reports whether an object is one by which consoles and Hadoop show a directory.
func isDirectoryMark(o objectstore.Object) bool {
	return strings.HasSuffix(o.Key, "/") || strings.HasSuffix(o.Key, "_$folder$")
}

func (t *bucketTree) entry(o objectstore.Object) entry {
	return entry{t.bucket.URL(o.Key), objectInfo{o}}
}

func badGlob(path string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "path %q is not a valid glob", path)
}

// objectInfo shows an object as a file.
type objectInfo struct{ objectstore.Object }

func (o objectInfo) Name() string     { return path.Base(o.Key) }
func (o objectInfo) Size() int64      { return o.Object.Size }
func (objectInfo) Mode() fs.FileMode  { return 0 }
func (objectInfo) ModTime() time.Time { return time.Time{} }
func (objectInfo) IsDir() bool        { return false }
func (objectInfo) Sys() any           { return nil }

// identity returns what tells the file from others. For an object, it is what tells the versions of its key apart.
func (e entry) identity() identity {
	if o, isObject := e.info.(objectInfo); isObject {
		return identity{Device: xxh3.HashString(strings.Trim(o.ETag, `"`)), Inode: uint64(o.Size())}
	}
	return identityOf(e.path, e.info)
}

// objectSize returns the size of the object that has this identity.
func (id identity) objectSize() int64 { return int64(id.Inode) }
