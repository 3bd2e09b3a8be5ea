package millrace_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The rows fill many chunks, so the line is right only if each of them is counted.
func TestLateFractionIsAnErrorWithItsLine(t *testing.T) {
	db, err := sql.Open("millrace", "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const line = 200_000
	for i, c := range []struct{ name, content string }{
		{"rows.csv", "n\n" + strings.Repeat("12345\n", line-2) + "2.5\n"},
		{"rows.ndjson", strings.Repeat("{\"n\":1}\n", line-1) + "{\"n\":2.5}\n"},
		{"array.json", "[\n" + strings.Repeat("{\"n\":1},\n", line-2) + "{\"n\":2.5}]"},
		{"pretty.json", strings.Repeat("{\n \"n\": 1\n}\n", (line-2)/3) + "{\n \"n\": 2.5\n}\n"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := db.ExecContext(t.Context(), fmt.Sprintf("CREATE SOURCE s%d (n BIGINT) WITH (connector = 'file', path = '%s')", i, path)); err != nil {
			t.Fatal(err)
		}
		var sum string
		err := db.QueryRowContext(t.Context(), fmt.Sprintf("SELECT sum(n) FROM s%d", i)).Scan(&sum)
		if want := fmt.Sprintf("line %d of %s", line, path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `"2.5"`) {
			t.Errorf("got %q, %v, want an error at %s", sum, err, want)
		}
	}
}
