// Package file reads local files, or objects in a bucket, as a source. Each file is a partition.
//
// A cursor walks one file and cuts it into chunks. Where any line break ends a
// row, it only probes for one, and the decoder reads the chunk itself. CSV,
// compressed files and files that are still changing are read by the cursor.
//
// A snapshot reads the files that exist when it is opened, one after another. A
// follower polls for more, and knows a file by its inode rather than by its name. A
// poller does so for objects, which it knows by their keys and versions.
package file

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/objectstore"
)

// defaultChunkBytes lets a chunk stay in a core's own cache from its read to its decoding.
const defaultChunkBytes = 512 << 10

type source struct {
	path        string // absolute
	format      *format.Format
	follow      bool
	pathColumns pathColumns
	// remote is nil for a local path. Objects are listed every listingInterval.
	remote          *Remote
	listingInterval time.Duration
}

// New returns the source that opts define, with the declared columns that are
// not computed. The caller checks opts.Err afterwards.
func New(columns []types.Field, opts *options.Set) (connector.Source, error) {
	path := opts.String("path", "")
	s := &source{follow: opts.Bool("follow", false), pathColumns: readPathColumns(columns, opts)}
	var err error
	if s.format, err = format.New(columns, opts, format.OfFile(filepath.Base(path))); err != nil {
		return nil, err
	}
	if s.path, err = AbsolutePath(path); err != nil {
		return nil, err
	}
	if s.remote, err = NewRemote(path, opts); err != nil {
		return nil, err
	} else if s.remote != nil {
		s.listingInterval = opts.Duration("poll_interval", defaultListingInterval)
	}
	return s, nil
}

// Format implements format.Holder.
func (s *source) Format() *format.Format { return s.format }

// SetOptional implements connector.Growing.
func (s *source) SetOptional(n int) { s.format.SetOptional(n) }

// AbsolutePath resolves a value of the option path against the working
// directory. Store the result, so that the source means the same files in any later process.
func AbsolutePath(path string) (string, error) {
	if path == "" {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, `a file source needs the option "path"`).
			WithHint("It names a file, a directory or a glob, such as path = 'events/*.ndjson'.")
	}
	if objectstore.IsURL(path) {
		url, err := objectstore.Parse(path)
		return url.String(), err
	}
	if scheme, _, isURL := strings.Cut(path, "://"); isURL && !strings.Contains(scheme, "/") {
		return "", sqlerr.Unsupported(sqlerr.Pos{}, "a path that starts with "+scheme+"://").WithHint("Give a local path, or one that starts with s3://.")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", ioError(path, err)
	}
	return absolute, nil
}

// Metadata implements connector.Annotated.
func (*source) Metadata() []connector.MetadataKind {
	return []connector.MetadataKind{connector.File, connector.Line}
}

// Backlog implements connector.Backlog.
func (*source) Backlog() {}

func (s *source) Describe() string {
	text := fmt.Sprintf("file %q", s.path)
	if name := s.format.Name(); name != "" {
		text += ", format " + string(name)
	}
	if s.follow {
		text += ", follow"
	}
	return text
}

func (s *source) Open(ctx context.Context, request connector.Request) (connector.Reader, error) {
	// Sparse rows of very many columns take far more memory as vectors than as text.
	const columnsAtFullSize = 32
	// The parts of a container grow instead, so that its vectors do not get too short.
	partBytes := cmp.Or(request.ChunkBytes, 2*defaultChunkBytes) * (1 + len(request.Columns)/columnsAtFullSize)
	request.ChunkBytes = cmp.Or(request.ChunkBytes, defaultChunkBytes/(1+len(request.Columns)/columnsAtFullSize))
	request.ChunkBytes = min(request.ChunkBytes, format.MaxRowBytes)
	q, files, err := s.newQuery(ctx, request)
	if err != nil {
		return nil, err
	}
	q.partBytes = partBytes
	if s.mayGrow() && request.Live {
		return newFollower(q, files)
	} else if s.follow && request.Live {
		return newPoller(q, files)
	}
	if len(files) == 0 && !s.follow {
		return nil, s.noMatch()
	}
	return newSnapshot(q, files)
}

// Ends implements connector.Ending.
func (s *source) Ends() bool { return !s.follow }

// mayGrow reports whether the files may still be written to, which objects never are.
func (s *source) mayGrow() bool { return s.follow && s.remote == nil }

// formatOf returns the format of one of the source's files.
func (s *source) formatOf(path string) (format.Name, error) {
	if name := cmp.Or(s.format.Name(), format.OfFile(filepath.Base(path))); name != "" {
		return name, nil
	}
	return "", sqlerr.New(sqlerr.InvalidParameterValue, "the name of file %q does not tell its format", path).
		WithHint("Set the option format to 'json', 'csv', 'text', 'parquet' or 'avro'.")
}

func (s *source) noMatch() error {
	if _, err := os.Stat(s.path); err != nil && !isGlob(s.path) && s.remote == nil {
		return ioError(s.path, err)
	}
	return sqlerr.New(sqlerr.UndefinedFile, "no file matches %q", s.path).
		WithHint("Names that start with . or _ are skipped. With follow = true, the source waits for files.")
}

// query is what the reader and the decoders of one Open share.
type query struct {
	*source
	request connector.Request
	tree    tree
	handles handleSet
	// partBytes is the size of a part of a container.
	partBytes int
}

// newQuery returns a query, whose reads last no longer than ctx, and the files that there are now.
func (s *source) newQuery(ctx context.Context, request connector.Request) (*query, []entry, error) {
	q := &query{source: s, request: request, tree: localTree{s.path, s.follow}}
	if s.remote != nil {
		bucket, err := s.remote.Connect(ctx)
		if err != nil {
			return nil, nil, err
		}
		q.tree = &bucketTree{ctx: ctx, bucket: bucket, url: s.remote.URL}
	}
	files, err := q.tree.list(ctx)
	return q, files, err
}

// events is a queue of what a reader has yet to report.
type events []connector.Event

func (e *events) push(event connector.Event) { *e = append(*e, event) }

func (e *events) pop() connector.Event {
	event := (*e)[0]
	(*e)[0], *e = connector.Event{}, (*e)[1:]
	return event
}
