package secret

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Masked is what stands for a secret's value in text.
const Masked = "[secret]"

// minPartBytes is the length from which a part of a value says something about it.
const minPartBytes = 6

// Masker hides the values that it has been given. It is safe for concurrent use, and the zero value hides nothing.
//
// It guards against accidents. Code that holds a value can always spell it in some other way.
type Masker struct {
	mu    sync.RWMutex
	forms []string
}

// Add hides a value from now on: as it is, line by line, and as URLs, quoting and base64 spell it.
func (m *Masker) Add(value string) {
	quoted := strconv.Quote(value)
	forms := []string{
		value, strings.TrimSpace(value), url.QueryEscape(value), url.PathEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20"),
		quoted[1 : len(quoted)-1], strings.ReplaceAll(value, "'", "''"), base64.RawStdEncoding.EncodeToString([]byte(value)),
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= minPartBytes {
			forms = append(forms, line)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, form := range forms {
		if form != "" && !slices.Contains(m.forms, form) {
			m.forms = append(m.forms, form)
		}
	}
}

// Mask returns text without the values, and without the start of one at its end, where it may have been cut.
func (m *Masker) Mask(text string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if len(m.forms) == 0 {
		return text
	}
	// Values may overlap, so all are found before any is replaced.
	hidden := make([]bool, len(text))
	for _, form := range m.forms {
		markOccurrences(hidden, text, form)
	}
	var masked strings.Builder
	for i, hide := range hidden {
		if !hide {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(Masked)
		}
	}
	return masked.String()
}

func markOccurrences(hidden []bool, text, form string) {
	// A character that was cut in two has been replaced.
	uncut := strings.TrimSuffix(text, "\uFFFD")
	start, markedTo := form[:min(len(form), minPartBytes)], 0
	for at := 0; ; at++ {
		skipped := strings.Index(text[at:], start)
		if skipped < 0 {
			return
		}
		at += skipped
		end := at
		if strings.HasPrefix(text[at:], form) {
			end += len(form)
		} else if at < len(uncut) && strings.HasPrefix(form, uncut[at:]) {
			end = len(text)
		}
		for markedTo = max(markedTo, at); markedTo < end; markedTo++ {
			hidden[markedTo] = true
		}
	}
}

// MaskError returns err, or if it shows a value, a copy that does not and that wraps nothing.
func (m *Masker) MaskError(err *sqlerr.Error) *sqlerr.Error {
	masked := &sqlerr.Error{Code: err.Code, Message: m.Mask(err.Message), Detail: m.Mask(err.Detail), Hint: m.Mask(err.Hint), Pos: err.Pos, Blame: err.Blame}
	if masked.Message == err.Message && masked.Detail == err.Detail && masked.Hint == err.Hint {
		return err
	}
	return masked
}
