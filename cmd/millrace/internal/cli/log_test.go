package cli

import (
	"bytes"
	"log"
	"log/slog"
	"strings"
	"testing"
)

func TestLibrariesLogInTheChosenFormat(t *testing.T) {
	var out, errs bytes.Buffer
	defer slog.SetDefault(slog.New(slog.DiscardHandler))
	if status := Main(list("--log-format", "json", "--metrics=false", "-c", "SELECT 1"), strings.NewReader(""), &out, &errs); status != ExitSuccess || errs.Len() > 0 {
		t.Fatalf("got status %d and %s", status, &errs)
	}
	log.Print("two\nlines")
	if want := `"level":"WARN","msg":"two\nlines","component":"library"}` + "\n"; !strings.HasSuffix(errs.String(), want) {
		t.Errorf("got %s", &errs)
	}
}
