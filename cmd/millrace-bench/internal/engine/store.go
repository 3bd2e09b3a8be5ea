package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Store is a bucket, and the environment in which a server reaches it.
type Store struct {
	bucket string
	env    []string
}

// StartStore has withS3 keep an object store running until stop is called.
func StartStore(ctx context.Context, withS3 string) (_ Store, stop func(), _ error) {
	cmd := exec.Command(withS3, "sh", "-c", `echo "$MILLRACE_TEST_S3"; cat`) //nolint:noctx // it ends with its input, and so cleans up
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return Store{}, nil, err
	}
	stop = func() { _, _ = in.Close(), cmd.Wait() }
	line, err := bufio.NewReader(out).ReadString('\n')
	var store Store
	if err == nil {
		store, err = createBucket(ctx, strings.TrimSpace(line))
	}
	if err != nil {
		stop()
		return Store{}, nil, fmt.Errorf("starting an object store: %w", err)
	}
	return store, stop, nil
}

// createBucket takes http://KEY:SECRET@host:port/bucket.
func createBucket(ctx context.Context, address string) (Store, error) {
	at, err := url.Parse(address)
	if err != nil {
		return Store{}, err
	}
	endpoint, key := at.Scheme+"://"+at.Host, at.User.Username()
	secret, _ := at.User.Password()
	store := Store{strings.Trim(at.Path, "/"), []string{"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=" + key, "AWS_SECRET_ACCESS_KEY=" + secret, "AWS_EC2_METADATA_DISABLED=true"}}
	client := s3.New(s3.Options{BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider(key, secret, "")})
	if _, err = client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &store.bucket}); err != nil {
		_, err = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &store.bucket})
	}
	return store, err
}
