package lake

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

const (
	markerPrefix = "millrace.committed."
	filePrefix   = "millrace-"
	// The first letters of a writer's name say whether it can come back after its process has ended.
	durablePrefix, transientPrefix = "job", "run"
	// transientLife is how long after its start a transient writer's commit can still be made. It is far more than any interval between commits.
	transientLife = 7 * 24 * time.Hour
)

// Ticket names one commit of a sink. The commit's files carry it in their names, and the commit sets the
// writer's marker, a property of the table, to its number. So any process can tell a file that awaits its commit from an orphan.
type Ticket struct {
	Writer string `json:"writer"`
	// Number grows with each commit, and is no less than the time at which it was started, in milliseconds.
	Number int64 `json:"number"`
}

// WriterName returns the Writer of the tickets of an owner, which is made of letters and digits.
func WriterName(owner string, isDurable bool) string {
	if isDurable {
		return durablePrefix + owner
	}
	return transientPrefix + owner
}

// LastTicket returns the ticket of a writer's last commit to t. Its Number is 0 if there is none.
func LastTicket(t *table.Table, writer string) Ticket {
	number, _ := strconv.ParseInt(t.Properties()[markerPrefix+writer], 10, 64)
	return Ticket{writer, number}
}

// Next returns the ticket of a commit that starts now.
func (k Ticket) Next() Ticket { return Ticket{k.Writer, max(k.Number+1, time.Now().UnixMilli())} }

// FilePrefix is how the names of the commit's files start.
func (k Ticket) FilePrefix() string { return fmt.Sprintf("%s%s-%d-", filePrefix, k.Writer, k.Number) }

// IsPassed reports whether t has this commit or a later one of its writer.
func (k Ticket) IsPassed(t *table.Table) bool { return LastTicket(t, k.Writer).Number >= k.Number }

// IsExpired reports whether the commit can no longer be made, as its writer is transient and taken to be gone.
func (k Ticket) IsExpired() bool {
	return strings.HasPrefix(k.Writer, transientPrefix) && time.Since(time.UnixMilli(k.Number)) > transientLife
}

// Mark sets the writer's marker in tx, and removes those of transient writers that are long gone.
func (k Ticket) Mark(current *table.Table, tx *table.Transaction) error {
	var expired []string
	for key := range current.Properties() {
		if writer, isMarker := strings.CutPrefix(key, markerPrefix); isMarker && writer != k.Writer && LastTicket(current, writer).IsExpired() {
			expired = append(expired, key)
		}
	}
	if len(expired) > 0 {
		if err := tx.RemoveProperties(expired); err != nil {
			return err
		}
	}
	return tx.SetProperties(iceberg.Properties{markerPrefix + k.Writer: strconv.FormatInt(k.Number, 10)})
}

// IsPending reports whether the file at a location was written by a sink that may yet commit it to t.
func IsPending(t *table.Table, location string) bool {
	name, isOurs := strings.CutPrefix(path.Base(location), filePrefix)
	parts := strings.SplitN(name, "-", 3)
	if !isOurs || len(parts) < 3 {
		return false
	}
	number, err := strconv.ParseInt(parts[1], 10, 64)
	ticket := Ticket{parts[0], number}
	return err == nil && !ticket.IsExpired() && !ticket.IsPassed(t)
}
