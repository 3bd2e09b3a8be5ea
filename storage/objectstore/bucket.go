package objectstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// readAttempts is how many times in a row a body may break off without giving a byte. The SDK retries only up to the headers.
const readAttempts = 3

// Bucket is a connection to one bucket. It is safe for concurrent use.
type Bucket struct {
	name   string
	client *s3.Client
	region atomic.Pointer[string]
}

// Object is one version of what a key holds.
type Object struct {
	Key, ETag string
	Size      int64
	Modified  time.Time
}

// URL returns the URL of a key.
func (b *Bucket) URL(key string) string { return URL{b.name, key}.String() }

// option is a setting of one request.
type option = func(*s3.Options)

// call makes a request, and makes it again if the answer is that the bucket is in another region.
func call[Out any](ctx context.Context, b *Bucket, verb, key string, request func(option) (Out, error)) (Out, error) {
	region := *b.region.Load()
	inRegion := func(o *s3.Options) { o.Region = region }
	out, err := request(inRegion)
	if own := responseOf(err).Header.Get("X-Amz-Bucket-Region"); own != "" && own != region {
		b.region.Store(&own)
		region = own
		out, err = request(inRegion)
	}
	if err != nil {
		return out, cmp.Or(ctx.Err(), b.describe(err, verb, key))
	}
	return out, nil
}

// Stat returns the object that has the given key now.
func (b *Bucket) Stat(ctx context.Context, key string) (Object, error) {
	out, err := call(ctx, b, "read", key, func(o option) (*s3.HeadObjectOutput, error) {
		return b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key}, o)
	})
	if err != nil {
		return Object{}, err
	}
	return Object{key, aws.ToString(out.ETag), aws.ToInt64(out.ContentLength), aws.ToTime(out.LastModified)}, nil
}

// List visits the objects whose keys start with prefix. If shallow, it leaves out those with a slash after that.
func (b *Bucket) List(ctx context.Context, prefix string, shallow bool, visit func(Object)) error {
	input := &s3.ListObjectsV2Input{Prefix: &prefix}
	if shallow {
		input.Delimiter = new("/")
	}
	for {
		page, err := b.listPage(ctx, input)
		if err != nil {
			return err
		}
		for _, listed := range page.Contents {
			visit(Object{aws.ToString(listed.Key), aws.ToString(listed.ETag), aws.ToInt64(listed.Size), aws.ToTime(listed.LastModified)})
		}
		if input.ContinuationToken = page.NextContinuationToken; !aws.ToBool(page.IsTruncated) {
			return nil
		} else if aws.ToString(input.ContinuationToken) == "" {
			return b.describe(errors.New("the listing broke off"), "list", prefix)
		}
	}
}

func (b *Bucket) listPage(ctx context.Context, input *s3.ListObjectsV2Input) (*s3.ListObjectsV2Output, error) {
	input.Bucket = &b.name
	return call(ctx, b, "list", *input.Prefix, func(o option) (*s3.ListObjectsV2Output, error) { return b.client.ListObjectsV2(ctx, input, o) })
}

// Check fails unless the bucket exists and the store knows the credentials. Those need not be allowed to list.
func (b *Bucket) Check(ctx context.Context, prefix string) error {
	if _, err := b.listPage(ctx, &s3.ListObjectsV2Input{Prefix: &prefix, MaxKeys: new(int32(1))}); !errors.Is(err, ErrDenied) {
		return err
	}
	return nil
}

// Read fills p with the bytes of an object from offset on. It fails with ErrConflict or ErrNotFound if that version is gone.
func (b *Bucket) Read(ctx context.Context, object Object, p []byte, offset int64) error {
	input := &s3.GetObjectInput{Bucket: &b.name, Key: &object.Key}
	if object.ETag != "" {
		input.IfMatch = &object.ETag
	}
	for failures := 0; len(p) > 0; {
		input.Range = new(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1))
		out, err := call(ctx, b, "read", object.Key, func(o option) (*s3.GetObjectOutput, error) { return b.client.GetObject(ctx, input, o) })
		if err != nil {
			return err
		}
		n := 0
		if out.ContentRange == nil && offset > 0 {
			err = errors.New("the store does not serve ranges")
		} else {
			n, err = io.ReadFull(out.Body, p)
		}
		_ = out.Body.Close() // nothing was written
		if p, offset, failures = p[n:], offset+int64(n), failures+1; n > 0 {
			failures = 0
		} else if failures == readAttempts {
			return cmp.Or(ctx.Err(), b.describe(err, "read", object.Key))
		}
	}
	return nil
}

// Delete removes an object, which need not exist.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	_, err := call(ctx, b, "remove", key, func(o option) (*s3.DeleteObjectOutput, error) {
		return b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key}, o)
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
