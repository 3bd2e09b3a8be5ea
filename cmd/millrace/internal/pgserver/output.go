package pgserver

import (
	"cmp"
	"encoding/binary"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The SQLSTATEs that only the protocol has a use for.
const (
	invalidBinaryRepresentation sqlerr.Code = "22P03"
	invalidPassword             sqlerr.Code = "28P01"
	tooManyConnections          sqlerr.Code = "53300"
	idleSessionTimeout          sqlerr.Code = "57P05"
)

// flushBytes is how much output gathers before it is written, and how much must be taken within the write timeout.
const flushBytes = 64 << 10

// output gathers messages for a socket. After a failed write it drops them.
type output struct {
	socket  net.Conn
	timeout time.Duration
	// lost is told why a write has failed.
	lost func(error)

	// mu is for COPY, whose data comes from another goroutine than its notices.
	mu     sync.Mutex
	buffer []byte
	err    error
}

func (o *output) send(messages ...pgproto3.BackendMessage) {
	for _, message := range messages {
		if err := o.append(message.Encode); err != nil {
			o.lost(err)
		}
	}
}

// sendNow is send and flush.
func (o *output) sendNow(messages ...pgproto3.BackendMessage) {
	o.send(messages...)
	o.flush()
}

// append adds the whole messages that encode appends, or nothing if that fails.
func (o *output) append(encode func([]byte) ([]byte, error)) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	buffer, err := encode(o.buffer)
	if err != nil {
		return err
	}
	if o.buffer = buffer; len(buffer) >= flushBytes {
		o.write()
	}
	return o.err
}

func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.write()
}

func (o *output) write() {
	for chunk := range slices.Chunk(o.buffer, 2*flushBytes) {
		if o.err != nil {
			break
		}
		_ = o.socket.SetWriteDeadline(time.Now().Add(o.timeout))
		if _, o.err = o.socket.Write(chunk); o.err != nil {
			o.lost(o.err)
		}
	}
	if o.buffer = o.buffer[:0]; cap(o.buffer) > 4*flushBytes {
		o.buffer = nil
	}
}

// openLength leaves room for a length, which closeLength fills in.
func openLength(dst []byte) (_ []byte, start int) { return append(dst, 0, 0, 0, 0), len(dst) + 4 }

// closeLength writes the number of bytes from start on, plus extra, before them.
func closeLength(dst []byte, start, extra int) {
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start+extra))
}

// report returns err as a message. Its position counts characters of source, if that is where it points.
func report(severity string, err error, source *sqlerr.Source) *pgproto3.ErrorResponse {
	e := sqlerr.From(err)
	message := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(cmp.Or(e.Code, sqlerr.InternalError)),
		Message: fieldText(e.Message), Detail: fieldText(e.Detail), Hint: fieldText(e.Hint),
	}
	if source != nil && e.Pos.Source == source {
		message.Position = int32(utf8.RuneCountInString(source.Text[:min(e.Pos.Offset, len(source.Text))])) + 1
	}
	if e.Message == errResultChanged.Message {
		// JDBC prepares the statement again when it sees this name.
		message.Routine = "RevalidateCachedQuery"
	}
	return message
}

// fieldText makes text fit for a field that a zero byte ends, and that clients decode as UTF-8.
func fieldText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
