package filesink

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/disk"
)

func (s *sink) Recover(_ context.Context, request connector.SinkRequest) error {
	if err := s.recoverFiles(request); err != nil {
		return err
	}
	return checkOutbox(request)
}

func (s *sink) recoverFiles(request connector.SinkRequest) error {
	last, err := decodeManifest(request.State)
	if err != nil {
		return err
	}
	if len(last.Files) > 0 {
		// A sink that has been given another directory does not wait for its old one, and a copy of it stays out of there.
		if err := checkDirectory(request.Files, last.Dir); last.Dir != s.dir && (isAbsent(err) || last.Owner != request.Owner) {
			request.Log.Warn("a sink leaves any files that it had yet to publish in its former directory", "path", last.Dir)
		} else if err != nil {
			return err
		} else if err := last.finish(request); err != nil {
			return writeError(last.Dir, err)
		}
	}
	for _, dir := range slices.Compact([]string{last.Dir, s.dir}) {
		if err := removeStaged(request.Files, dir, request.Owner); err != nil {
			return writeError(dir, err)
		}
	}
	return nil
}

// finish publishes the rows that m names.
func (m *manifest) finish(request connector.SinkRequest) error {
	// The owner of an incomplete file may still be writing to it, so another only takes a copy.
	own := *m
	own.Owner, own.Files = request.Owner, nil
	_, err := request.Files.Stat(own.receiptPath())
	if err != nil && !isAbsent(err) {
		return err
	}
	// Readers are free to take published files away, and a copy cannot know what its original has published.
	mayBePublished := err == nil || m.Owner != own.Owner
	staged, renamed := map[*manifest][]entry{}, map[*manifest][]entry{}
	for _, e := range m.Files {
		holder := m
		if !e.Complete && m.Owner != own.Owner {
			holder = &own
		}
		published, err := request.Files.Stat(holder.publishedPath(e))
		if err != nil && !isAbsent(err) {
			return err
		}
		isPublished := err == nil && published.Size() == e.Size+int64(len(e.Trailer))
		info, err := request.Files.Stat(m.stagedPath(e))
		switch {
		case isPublished:
			renamed[holder] = append(renamed[holder], e)
			continue
		case isAbsent(err) && mayBePublished:
			continue
		case isAbsent(err):
			err = sqlerr.New(sqlerr.DataCorrupted, "file %q was removed before it was published", m.stagedPath(e)).
				WithHint("Restore it and resume the sink. To go on without its rows, create the empty file %q first.", own.receiptPath())
		case err != nil:
		case info.Size() < e.Size:
			err = sqlerr.New(sqlerr.DataCorrupted, "file %q has %d bytes, and had %d at the last checkpoint", m.stagedPath(e), info.Size(), e.Size).
				WithHint("To go on without its rows, remove it, create the empty file %q, and resume the sink.", own.receiptPath())
		case holder != m:
			err = copyStart(request.Files, m.stagedPath(e), own.stagedPath(e), e)
		case !e.Complete:
			err = use(request.Files, m.stagedPath(e), os.O_WRONLY|os.O_APPEND, func(file disk.File) error {
				if err := file.Truncate(e.Size); err != nil {
					return err
				}
				return e.end(file)
			})
		}
		if err != nil {
			return err
		}
		staged[holder] = append(staged[holder], e)
	}
	return own.settle(request, func() error {
		if err := m.publish(request.Files, staged[m], renamed[m]); err != nil {
			return err
		}
		return own.publish(request.Files, staged[&own], renamed[&own])
	})
}

// end adds the trailer to a file that has the first Size bytes.
func (e entry) end(file disk.File) error {
	if len(e.Trailer) > 0 {
		if _, err := file.Write(e.Trailer); err != nil {
			return err
		}
	}
	return file.Sync()
}

func copyStart(files disk.FS, from, to string, e entry) error {
	return use(files, from, os.O_RDONLY, func(source disk.File) error {
		return use(files, to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, func(target disk.File) error {
			if _, err := io.CopyN(target, source, e.Size); err != nil {
				return err
			}
			return e.end(target)
		})
	})
}

func removeStaged(files disk.FS, dir, owner string) error {
	names, err := files.List(dir)
	if isAbsent(err) {
		return nil
	}
	for _, name := range names {
		if err == nil && isStagedBy(owner, name) {
			err = files.Remove(filepath.Join(dir, name))
		}
	}
	return err
}
