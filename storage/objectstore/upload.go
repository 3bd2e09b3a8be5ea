package objectstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	// partBytes is the size of the first parts. It doubles every partsOfOneSize, so that the 10,000 allowed hold terabytes.
	partBytes      = 8 << 20
	partsOfOneSize = 1000
	parallelParts  = 4
	// abortTimeout bounds the tidying after an upload that has failed or was canceled.
	abortTimeout = 5 * time.Second
)

// Mode says what a write does about an object that has its key.
type Mode uint8

// The modes.
const (
	Replace Mode = iota
	Keep         // the write fails with ErrConflict
)

func (m Mode) condition() *string {
	if m == Keep {
		return new("*")
	}
	return nil
}

// Put stores size bytes of content as one object.
func (b *Bucket) Put(ctx context.Context, key string, content io.ReaderAt, size int64, mode Mode) error {
	err := b.put(ctx, key, content, size, mode)
	if mode != Keep || !errors.Is(err, errNotImplemented) {
		return err
	}
	// A store without conditional writes has to be asked first.
	if _, err := b.Stat(ctx, key); err == nil {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "could not write %q: %w", b.URL(key), ErrConflict)
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	return b.put(ctx, key, content, size, Replace)
}

func (b *Bucket) put(ctx context.Context, key string, content io.ReaderAt, size int64, mode Mode) error {
	if size <= partBytes {
		_, err := call(ctx, b, "write", key, func(o option) (*s3.PutObjectOutput, error) {
			return b.client.PutObject(ctx, &s3.PutObjectInput{
				Bucket: &b.name, Key: &key, Body: io.NewSectionReader(content, 0, size), IfNoneMatch: mode.condition(),
			}, o)
		})
		return err
	}
	u, err := b.beginUpload(ctx, key)
	if err != nil {
		return err
	}
	defer u.abort()
	for offset := int64(0); offset < size; {
		n := min(u.nextSize(), size-offset)
		if err := u.add(io.NewSectionReader(content, offset, n), n); err != nil {
			return err
		}
		offset += n
	}
	return u.complete(mode)
}

// AbortUploads drops the parts that a process which was killed has left for a key.
func (b *Bucket) AbortUploads(ctx context.Context, key string) error {
	out, err := call(ctx, b, "list the uploads of", key, func(o option) (*s3.ListMultipartUploadsOutput, error) {
		return b.client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: &b.name, Prefix: &key}, o)
	})
	if err != nil {
		return err
	}
	for _, left := range out.Uploads {
		if aws.ToString(left.Key) == key {
			err = cmp.Or(err, b.abortUpload(ctx, key, left.UploadId))
		}
	}
	return err
}

func (b *Bucket) abortUpload(ctx context.Context, key string, id *string) error {
	_, err := call(ctx, b, "abort the upload of", key, func(o option) (*s3.AbortMultipartUploadOutput, error) {
		return b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: id}, o)
	})
	return err
}

// upload sends an object in parts, several at a time. No reader sees it until it is complete.
type upload struct {
	bucket *Bucket
	key    string
	id     *string // nil once it is complete
	parts  []*types.CompletedPart

	ctx     context.Context
	cancel  context.CancelCauseFunc
	sending errgroup.Group
}

func (b *Bucket) beginUpload(ctx context.Context, key string) (*upload, error) {
	out, err := call(ctx, b, "write", key, func(o option) (*s3.CreateMultipartUploadOutput, error) {
		return b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &key}, o)
	})
	if err != nil {
		return nil, err
	}
	u := &upload{bucket: b, key: key, id: out.UploadId}
	u.ctx, u.cancel = context.WithCancelCause(ctx)
	u.sending.SetLimit(parallelParts)
	return u, nil
}

func (u *upload) nextSize() int64 { return partBytes << (len(u.parts) / partsOfOneSize) }

// add starts sending the next part, once there is room for it. It returns the failure of any earlier one.
func (u *upload) add(content io.ReaderAt, size int64) error {
	b, part := u.bucket, &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	u.sending.Go(func() error {
		out, err := call(u.ctx, b, "write", u.key, func(o option) (*s3.UploadPartOutput, error) {
			return b.client.UploadPart(u.ctx, &s3.UploadPartInput{
				Bucket: &b.name, Key: &u.key, UploadId: u.id, PartNumber: part.PartNumber, Body: io.NewSectionReader(content, 0, size),
			}, o)
		})
		if err != nil {
			u.cancel(err)
			return err
		}
		part.ETag = out.ETag
		return nil
	})
	return context.Cause(u.ctx)
}

func (u *upload) complete(mode Mode) error {
	if u.sending.Wait() != nil {
		return context.Cause(u.ctx)
	}
	b, list := u.bucket, &types.CompletedMultipartUpload{}
	for _, part := range u.parts {
		list.Parts = append(list.Parts, *part)
	}
	_, err := call(u.ctx, b, "write", u.key, func(o option) (*s3.CompleteMultipartUploadOutput, error) {
		return b.client.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &b.name, Key: &u.key, UploadId: u.id, MultipartUpload: list, IfNoneMatch: mode.condition(),
		}, o)
	})
	if err == nil {
		u.id = nil
	}
	return err
}

// abort drops the parts, unless the upload is complete. It is always called last.
func (u *upload) abort() {
	u.cancel(nil)
	if _ = u.sending.Wait(); u.id != nil { // its failure has been reported, or is of no interest
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
		defer cancel()
		_ = u.bucket.abortUpload(ctx, u.key, u.id) // parts that stay are seen by no reader
	}
}

// Writer writes an object whose size is not known beforehand. It belongs to one goroutine.
type Writer struct {
	ctx    context.Context
	bucket *Bucket
	key    string
	buffer []byte
	upload *upload // nil until there is more than a part
}

// NewWriter begins an object, which replaces any other of that key when it is committed.
func (b *Bucket) NewWriter(ctx context.Context, key string) *Writer {
	return &Writer{ctx: ctx, bucket: b, key: key}
}

func (w *Writer) Write(p []byte) (n int, err error) {
	for n < len(p) {
		size := partBytes
		if w.upload != nil {
			size = int(w.upload.nextSize())
		}
		if len(w.buffer) == size {
			if err := w.sendBuffer(); err != nil {
				return n, err
			}
			w.buffer = make([]byte, 0, w.upload.nextSize())
			continue
		}
		fit := min(size-len(w.buffer), len(p)-n)
		w.buffer, n = append(w.buffer, p[n:n+fit]...), n+fit
	}
	return n, nil
}

func (w *Writer) sendBuffer() (err error) {
	if w.upload == nil {
		if w.upload, err = w.bucket.beginUpload(w.ctx, w.key); err != nil {
			return err
		}
	}
	return w.upload.add(bytes.NewReader(w.buffer), int64(len(w.buffer)))
}

// Commit makes the object appear.
func (w *Writer) Commit() error {
	if w.upload == nil {
		return w.bucket.Put(w.ctx, w.key, bytes.NewReader(w.buffer), int64(len(w.buffer)), Replace)
	}
	if err := w.sendBuffer(); err != nil {
		return err
	}
	return w.upload.complete(Replace)
}

// Discard drops what has not been committed. It is always called last.
func (w *Writer) Discard() {
	if w.upload != nil {
		w.upload.abort()
	}
}
