package file

import (
	"context"
	"io"
)

// tree is what a source's path stands for: local files, or objects in a bucket.
type tree interface {
	// list returns the files that there are now, in name order.
	list(ctx context.Context) ([]entry, error)
	// open opens a file that a listing gave. It returns errMoved if it finds that the path no longer leads to that file.
	open(file entry) (handle, error)
}

// handle is an open file or object. Any number of goroutines may read it at once.
type handle interface {
	io.ReaderAt
	io.Closer
	Name() string
}
