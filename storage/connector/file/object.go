package file

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/objectstore"
)

const (
	// blockBytes is the range that a request in order asks for, and blocksAhead how many of those are under way at most.
	blockBytes  = 8 << 20
	blocksAhead = 4
	// The first blockBytes are three blocks, so that a LIMIT or a sample costs little. Later ones then keep to the
	// parts in which the AWS tools upload an object, which a store serves fastest.
	firstBlockBytes, thirdBlockStart = 1 << 20, 3 << 20
)

// object is the handle of one version of an object. A request takes long to start, so
// one that is small is fetched once, whole, and reads in order are served from ranges fetched ahead.
type object struct {
	objectstore.Object
	bucket *objectstore.Bucket
	ctx    context.Context
	cancel context.CancelFunc

	mu     sync.Mutex
	blocks map[int64]*block // by number
	// horizon is the offset from which nothing is fetched until it is read.
	horizon int64
}

// block is a range of an object, which has data or err once done is closed.
type block struct {
	done chan struct{}
	data []byte
	err  error
}

func newObject(ctx context.Context, bucket *objectstore.Bucket, version objectstore.Object) *object {
	o := &object{Object: version, bucket: bucket, blocks: map[int64]*block{}, horizon: version.Size}
	o.ctx, o.cancel = context.WithCancel(ctx)
	if o.isSmall() {
		o.block(0)
	}
	return o
}

func (o *object) isSmall() bool { return o.Size <= firstBlockBytes }

func (o *object) Name() string { return o.bucket.URL(o.Key) }

func (o *object) Close() error {
	o.cancel()
	return nil
}

func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	if o.isSmall() {
		return inOrder{o}.ReadAt(p, offset)
	}
	n := int(max(0, min(int64(len(p)), o.Size-offset)))
	if err := o.fetch(p[:n], offset); err != nil {
		return 0, err
	} else if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (o *object) fetch(p []byte, offset int64) error {
	err := o.bucket.Read(o.ctx, o.Object, p, offset)
	switch {
	case errors.Is(err, objectstore.ErrConflict), errors.Is(err, objectstore.ErrNotFound):
		return sqlerr.New(sqlerr.UndefinedFile, "%q %w", o.Name(), errObjectGone)
	case err != nil:
		return sqlerr.From(err)
	}
	return nil
}

var errObjectGone = errors.New("was replaced or removed before it was read to its end")

func blockStart(number int64) int64 {
	if number > 2 {
		return (number - 2) * blockBytes
	}
	return [...]int64{0, firstBlockBytes, thirdBlockStart}[number]
}

func blockAt(offset int64) int64 {
	number := offset/blockBytes + 2
	for blockStart(number) > offset {
		number--
	}
	return number
}

// block returns the block of the given number. It has those after it fetched too, more of them
// the further a reader has come, and forgets all but the one before it.
func (o *object) block(number int64) *block {
	o.mu.Lock()
	defer o.mu.Unlock()
	for kept := range o.blocks {
		if kept < number-1 || kept > number+blocksAhead {
			delete(o.blocks, kept)
		}
	}
	for next := number; next == number || next <= number+min(2*number, blocksAhead-1) && blockStart(next) < o.horizon; next++ {
		if o.blocks[next] == nil {
			b := &block{done: make(chan struct{})}
			o.blocks[next] = b
			go func() {
				defer close(b.done)
				b.data = make([]byte, min(blockStart(next+1), o.Size)-blockStart(next))
				b.err = o.fetch(b.data, blockStart(next))
			}()
		}
	}
	return o.blocks[number]
}

// inOrder reads an object for a reader that goes through all of it.
type inOrder struct{ *object }

func (r inOrder) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		at := offset + int64(n)
		if at >= r.Size {
			return n, io.EOF
		}
		b := r.block(blockAt(at))
		if <-b.done; b.err != nil {
			return n, b.err
		}
		n += copy(p[n:], b.data[at-blockStart(blockAt(at)):])
	}
	return n, nil
}

// sequential returns the best way to read all of a file in order.
func sequential(file handle) io.ReaderAt {
	if o, isObject := file.(*object); isObject {
		return inOrder{o}
	}
	return file
}

// expectOnly tells a file that has not been read yet that about the first size bytes are wanted.
func expectOnly(file handle, size int64) {
	if o, isObject := file.(*object); isObject {
		o.horizon = min(o.horizon, size)
	}
}
