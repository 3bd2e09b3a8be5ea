package lake

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	iceio "github.com/apache/iceberg-go/io"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/objectstore"
)

// objectSchemes has the spellings of S3, with Hadoop's.
var objectSchemes = []string{"s3", "s3a", "s3n"}

// smallObject is the size up to which one request for a whole data file beats several for its ranges.
const smallObject = 1 << 20

func objectURL(location string) (_ objectstore.URL, isObject bool) {
	scheme, rest, found := strings.Cut(location, "://")
	if !found || !slices.Contains(objectSchemes, scheme) {
		return objectstore.URL{}, false
	}
	u, err := objectstore.Parse("s3://" + rest)
	return u, err == nil
}

type objectFiles struct {
	*stores
	vended objectstore.Granted
}

func newObjectFiles(_ context.Context, _ *url.URL, properties map[string]string) (iceio.IO, error) {
	s, isOpen := openStores.Load(properties[storesKey])
	if !isOpen {
		return nil, errors.New("the connection to the table is closed")
	}
	return objectFiles{s.(*stores), objectstore.Granted{
		Endpoint: properties[iceio.S3EndpointURL], Region: properties[iceio.S3Region],
		KeyID: properties[iceio.S3AccessKeyID], Secret: properties[iceio.S3SecretAccessKey], Token: properties[iceio.S3SessionToken],
	}}, nil
}

// on calls do with the bucket and the key of a location, and gives its error the meanings that package fs has.
func (f objectFiles) on(location string, do func(bucket *objectstore.Bucket, key string) error) error {
	u, isObject := objectURL(location)
	if !isObject {
		return sqlerr.New(sqlerr.FeatureNotSupported, "an Iceberg table in S3 names %q, which is not in S3", location)
	}
	bucket, err := f.bucket(u.Bucket, f.vended)
	if err == nil {
		err = do(bucket, u.Key)
	}
	switch {
	case errors.Is(err, objectstore.ErrNotFound):
		return sqlerr.New(sqlerr.UndefinedFile, "could not read %q: %w", location, fs.ErrNotExist)
	case errors.Is(err, objectstore.ErrConflict):
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "another object is at %q: %w", location, fs.ErrExist)
	}
	return err
}

func (f objectFiles) Open(name string) (file iceio.File, err error) {
	err = f.on(name, func(bucket *objectstore.Bucket, key string) error {
		object, err := bucket.Stat(f.ctx, key)
		if err != nil {
			return err
		}
		var content io.ReaderAt = objectRanges{f.ctx, bucket, object}
		// All but Parquet is read from its start, in small pieces.
		if object.Size <= smallObject || strings.HasSuffix(key, ".avro") || strings.HasSuffix(key, ".json") {
			whole := make([]byte, object.Size)
			_, err = content.ReadAt(whole, 0)
			content = bytes.NewReader(whole)
		}
		file = objectFile{io.NewSectionReader(content, 0, object.Size), objectInfo{object}}
		return err
	})
	return file, err
}

func (f objectFiles) ReadFile(name string) ([]byte, error) {
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	content := make([]byte, file.(objectFile).Size())
	_, err = io.ReadFull(file, content)
	return content, err
}

func (f objectFiles) Remove(name string) error {
	return f.on(name, func(bucket *objectstore.Bucket, key string) error { return bucket.Delete(f.ctx, key) })
}

func (f objectFiles) Create(name string) (file iceio.FileWriter, err error) {
	err = f.on(name, func(bucket *objectstore.Bucket, key string) error {
		file = &objectWriter{Writer: bucket.NewWriter(f.ctx, key)}
		return nil
	})
	return file, err
}

func (f objectFiles) WriteFile(name string, content []byte) error {
	return f.put(name, content, objectstore.Replace)
}

func (f objectFiles) CreateNew(name string, content []byte) error {
	return f.put(name, content, objectstore.Keep)
}

func (f objectFiles) put(name string, content []byte, mode objectstore.Mode) error {
	return f.on(name, func(bucket *objectstore.Bucket, key string) error {
		return bucket.Put(f.ctx, key, bytes.NewReader(content), int64(len(content)), mode)
	})
}

// WalkDir visits only objects, since S3 has no directories.
func (f objectFiles) WalkDir(root string, visit fs.WalkDirFunc) error {
	root = strings.TrimSuffix(root, "/") + "/"
	return f.on(root, func(bucket *objectstore.Bucket, prefix string) error {
		ctx, stop := context.WithCancel(f.ctx)
		defer stop()
		var failure error
		err := bucket.List(ctx, prefix, false, func(object objectstore.Object) {
			if failure == nil && !strings.HasSuffix(object.Key, "/") {
				if failure = visit(root+object.Key[len(prefix):], fs.FileInfoToDirEntry(objectInfo{object}), nil); failure != nil {
					stop()
				}
			}
		})
		if failure != nil {
			return failure
		}
		return err
	})
}

// objectRanges reads within the bounds of an object.
type objectRanges struct {
	ctx    context.Context
	bucket *objectstore.Bucket
	object objectstore.Object
}

func (r objectRanges) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) > 0 {
		if err := r.bucket.Read(r.ctx, r.object, p, offset); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

type objectFile struct {
	*io.SectionReader
	info objectInfo
}

func (f objectFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (objectFile) Close() error                 { return nil }

type objectInfo struct{ object objectstore.Object }

func (i objectInfo) Name() string       { return path.Base(i.object.Key) }
func (i objectInfo) Size() int64        { return i.object.Size }
func (objectInfo) Mode() fs.FileMode    { return fileMode }
func (i objectInfo) ModTime() time.Time { return i.object.Modified }
func (objectInfo) IsDir() bool          { return false }
func (objectInfo) Sys() any             { return nil }

// objectWriter commits its object when it is closed.
type objectWriter struct {
	*objectstore.Writer
	closed bool
}

func (w *objectWriter) ReadFrom(r io.Reader) (int64, error) { return io.Copy(w.Writer, r) }

func (w *objectWriter) Close() error {
	if w.closed {
		return fs.ErrClosed
	}
	w.closed = true
	defer w.Discard()
	return w.Commit()
}
