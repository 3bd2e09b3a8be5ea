package secret

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestLoggerHidesValues(t *testing.T) {
	var written strings.Builder
	var m Masker
	m.Add("hunter2")
	m.Logger(slog.New(slog.NewTextHandler(&written, nil))).With("login", "ann:hunter2").WithGroup("g").
		Warn("hunter2 was refused", "error", errors.New("bad hunter2"), "tries", 3)
	if want := `msg="[secret] was refused" login=ann:[secret] g.error="bad [secret]" g.tries=3`; !strings.Contains(written.String(), want) {
		t.Errorf("got %s, want %s", &written, want)
	}
}
