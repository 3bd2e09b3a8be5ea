package exec

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/synopsis"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/audit"
)

// Client says where the statements of a session come from.
type Client struct {
	// Interface is "shell", "driver", "postgresql" or "http".
	Interface string
	// Address is empty for a client in the engine's own process.
	Address string
}

// An entry of the audit log keeps this many bytes of a statement, and of its error or its objects' names.
const maxAuditedStatement, maxAuditedRemark = 2000, 500

// isAudited reports whether a statement changes a definition or commands a job.
func isAudited(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.Terminate, *ast.VacuumFunctions, *ast.VacuumIceberg, *ast.Backup:
		return true
	}
	return isDefinition(statement)
}

// auditedStatement is a statement on its way into the audit log.
type auditedStatement struct {
	audit.Entry
	synopsis synopsis.Synopsis
}

func (s *Session) newAudited(about synopsis.Synopsis) *auditedStatement {
	user := s.User()
	return &auditedStatement{synopsis: about, Entry: audit.Entry{
		At: time.Now(), User: user.Name, Privileged: user.Privileged, Interface: s.Client.Interface, Origin: cmp.Or(s.Client.Address, "local"),
		Command: about.Command, Object: shortened(about.Object, maxAuditedRemark), Statement: shortened(about.Text, maxAuditedStatement),
	}}
}

// shortened returns text as a TEXT value of about limit bytes at most.
func shortened(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

// noteForAudit has the statement's outcome go into the audit log, if it is of a kind that does.
func (s *statement) noteForAudit() {
	if isAudited(s.node) {
		s.audited = s.session.newAudited(synopsis.Of(s.node))
	}
}

// beginAudit is noteForAudit for a statement that is about to run.
func (s *statement) beginAudit() {
	s.noteForAudit()
	// A backup would have its own entry, which could never end.
	if _, isBackup := s.node.(*ast.Backup); s.audited != nil && !isBackup {
		_ = s.session.engine.audit.Begin(&s.audited.Entry) // its end writes all of it again
	}
}

// auditJob names the job that a TERMINATE is for, whose ID means nothing to a later process.
func (s *statement) auditJob(name string) { s.audited.Object = shortened(name, maxAuditedRemark) }

// auditCascade notes what a DROP has removed without naming it.
func (s *statement) auditCascade(objects []string) {
	s.audited.CascadedTo = shortened(strings.Join(objects, ", "), maxAuditedStatement)
}

// endAudit records the outcome that the user is about to be told.
func (s *statement) endAudit(err error) {
	if s.audited == nil {
		return
	}
	// Only a statement whose options have all been understood is known to have no secret among its constants.
	if err == nil && !s.skipped {
		// Redacting megabytes takes seconds. The margin leaves whole a secret that the entry's end falls in,
		// and the @ marks a longer one as a password if it is in a URL.
		text := s.node.Info().Text
		if len(text) > 4*maxAuditedStatement {
			text = shortened(text, 4*maxAuditedStatement) + "@"
		}
		s.audited.Statement = shortened(s.secrets.Mask(sqlerr.Redact(text)), maxAuditedStatement)
	}
	s.session.engine.record(s.audited, outcomeOf(err), err)
}

// Refuse is for statements that a client has sent, and that err has kept from reaching Execute. It aborts an open
// transaction. The statement that err is placed in, or else the first, goes into the audit log if it is of a kind that does.
func (s *Session) Refuse(text string, err error) {
	s.Abort()
	about := synopsis.OfUnparsed(text, sqlerr.From(err).Pos.Offset)
	if about.Command == "" || !s.engine.hold() {
		return
	}
	defer s.engine.running.Done()
	s.engine.record(s.newAudited(about), audit.Refused, err)
}

// record ends an entry. What a statement has done stands even if that fails, and the log is then its only record.
func (e *Engine) record(a *auditedStatement, outcome audit.Outcome, err error) {
	if a.Outcome = outcome; err != nil {
		cause := sqlerr.From(err)
		a.Code, a.Error = cause.Code, shortened(a.synopsis.Scrub(cause.Message), maxAuditedRemark)
	}
	if err := e.audit.End(&a.Entry); err != nil {
		logging.WithError(e.config.Logger, err).Warn("could not write to the audit log",
			"user", a.User, "client", a.Origin, "command", a.Command, "object", a.Object, "outcome", a.Outcome)
	}
}

// outcomeOf tells a statement that the engine would not run from one that met trouble on its way.
func outcomeOf(err error) audit.Outcome {
	if err == nil {
		return audit.OK
	}
	code := sqlerr.From(err).Code
	refusals := []sqlerr.Code{"0A", "25", "2B", "3F", "42", "54", "55", sqlerr.InvalidParameterValue, sqlerr.CharacterNotInRepertoire}
	if slices.Contains(refusals, code) || slices.Contains(refusals, code[:2]) {
		return audit.Refused
	}
	return audit.Failed
}

func (e *Engine) auditTable() listed {
	return listing(e.audit.Entries,
		bigint("id", func(a audit.Entry) int64 { return a.ID }),
		moment("at", func(a audit.Entry) time.Time { return a.At }),
		text("user_name", func(a audit.Entry) string { return a.User }),
		label("interface", func(a audit.Entry) string { return a.Interface }),
		text("origin", func(a audit.Entry) string { return a.Origin }),
		text("command", func(a audit.Entry) string { return a.Command }),
		label("object", func(a audit.Entry) string { return a.Object }),
		text("statement", func(a audit.Entry) string { return a.Statement }),
		text("outcome", func(a audit.Entry) string { return string(a.Outcome) }),
		label("sqlstate", func(a audit.Entry) string { return string(a.Code) }),
		label("error", func(a audit.Entry) string { return a.Error }),
		label("cascaded_to", func(a audit.Entry) string { return a.CascadedTo }),
	)
}
