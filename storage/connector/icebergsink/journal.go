package icebergsink

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/lake"
)

const journalSuffix = ".files"

// journal lists the files of a stage in the sink's outbox, so that recovery can remove them without listing the table.
// It is not synced: a file that it loses is an orphan after the sink's next commit.
type journal struct {
	files disk.FS
	path  string
	// run keeps the names of files apart even if the clock, and so a ticket, repeats.
	run string

	mu    sync.Mutex
	count int
}

func newJournal(request connector.SinkRequest, table uuid.UUID, ticket lake.Ticket) *journal {
	name := fmt.Sprintf("%s%d%s", journalPrefix(ticket.Writer, table), ticket.Number, journalSuffix)
	return &journal{files: request.Files, path: filepath.Join(request.Outbox, name), run: strings.ToLower(rand.Text()[:8])}
}

func journalPrefix(writer string, table uuid.UUID) string {
	return fmt.Sprintf("%s-%s-", writer, table)
}

// add returns the location of a new file, which it has noted.
func (j *journal) add(prefix, suffix string) (string, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.count++
	location := fmt.Sprintf("%s%s-%05d%s", prefix, j.run, j.count, suffix)
	if err := j.append(location + "\n"); err != nil {
		return "", disk.Error(err, "could not write to %q", j.path)
	}
	return location, nil
}

func (j *journal) append(line string) error {
	if j.count == 1 {
		if err := disk.MkdirAll(j.files, filepath.Dir(j.path), 0o700); err != nil {
			return err
		}
	}
	file, err := j.files.OpenFile(j.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write([]byte(line))
	return cmp.Or(err, file.Close())
}

// locations returns the files that were noted, whether or not they came to be.
func (j *journal) locations() ([]string, error) {
	content, err := disk.ReadFile(j.files, j.path)
	if err != nil {
		return nil, disk.Error(err, "could not read %q", j.path)
	}
	lines := strings.Split(string(content), "\n")
	return lines[:len(lines)-1], nil
}

func (j *journal) remove() error {
	if err := j.files.Remove(j.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return disk.Error(err, "could not remove %q", j.path)
	}
	return nil
}

// leftJournals returns those of earlier runs, and of the data directory that this one is a copy of.
func leftJournals(request connector.SinkRequest) (left []*journal, _ error) {
	names, err := request.Files.List(request.Outbox)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, disk.Error(err, "could not list %q", request.Outbox)
	}
	for _, name := range names {
		if strings.HasSuffix(name, journalSuffix) {
			left = append(left, &journal{files: request.Files, path: filepath.Join(request.Outbox, name)})
		}
	}
	return left, nil
}

// isOf reports whether a writer kept the journal for a table.
func (j *journal) isOf(writer string, table uuid.UUID) bool {
	return strings.HasPrefix(filepath.Base(j.path), journalPrefix(writer, table))
}
