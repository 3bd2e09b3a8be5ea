// Package objectstore reads and writes objects in S3, and in stores that speak its protocol.
//
// A URL names a bucket and a key, an Access says where the store is and who asks, and
// a Bucket is a connection made from the two. An object appears whole or not at all,
// and is read by ranges of one version.
//
// Every failure is a *sqlerr.Error. One that may go by itself, such as a lost connection or
// a store that is overloaded, has a SQLSTATE of class 08 or 58, which a job retries.
package objectstore

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const scheme = "s3://"

// URL is the place of an object, or of all those under a prefix. Its key is taken as written: nothing in it is escaped.
type URL struct{ Bucket, Key string }

// IsURL reports whether a path is meant as a URL of this package.
func IsURL(path string) bool {
	return len(path) >= len(scheme) && strings.EqualFold(path[:len(scheme)], scheme)
}

// Parse reads s3://bucket/key, for which IsURL holds.
func Parse(path string) (URL, error) {
	bucket, key, _ := strings.Cut(path[len(scheme):], "/")
	if bucket == "" || strings.ContainsFunc(bucket, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("-._", c)
	}) {
		// The text is not quoted, since it may have keys in it.
		return URL{}, sqlerr.New(sqlerr.InvalidParameterValue, "an s3:// URL must start with the name of a bucket").
			WithHint("Write s3://bucket/key. The endpoint and the credentials come from options, or from the AWS_* variables.")
	}
	return URL{bucket, key}, nil
}

func (u URL) String() string { return scheme + u.Bucket + "/" + u.Key }

// Under returns the key of a name within u, taken as a directory.
func (u URL) Under(name string) string {
	if u.Key == "" || strings.HasSuffix(u.Key, "/") {
		return u.Key + name
	}
	return u.Key + "/" + name
}
