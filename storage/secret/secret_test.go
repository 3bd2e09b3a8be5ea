package secret

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func TestResolve(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	for name, content := range map[string]string{"BOTH": "file", "UNIX": " a\nb\n", "DOS": "c\r\n", "BINARY": "a\x00"} {
		if err := os.WriteFile(filepath.Join(store.Dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(store.Dir, "DIR"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv(EnvPrefix+"BOTH", "environment")
	t.Setenv("PLAIN", "not a secret")
	for name, want := range map[string]string{
		"BOTH": "environment", "UNIX": " a\nb", "DOS": "c",
		"PLAIN": "42704", "BINARY": "58030", "DIR": "58030", "./DOS": "22023", "": "22023",
	} {
		got, err := store.Resolve(name)
		if err != nil {
			got = sqlerr.From(err).SQLState()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
	t.Chdir(store.Dir)
	if _, err := (Store{}).Resolve("DOS"); err == nil {
		t.Error("a store without a directory read the current one")
	}
}

func TestMask(t *testing.T) {
	var m Masker
	for _, value := range []string{"", `p@ss "word"/1`, "abcdefgh", "efghijkl", "-----BEGIN-----\nsecond line\n", "schlüsselä"} {
		m.Add(value)
	}
	for text, want := range map[string]string{
		"nothing, abcde":                   "nothing, abcde",
		`a p@ss "word"/1 b`:                "a * b",
		`{"k":"p@ss \"word\"/1"}`:          `{"k":"*"}`,
		"?k=p%40ss%20%22word%22%2F1&":      "?k=*&",
		"Basic YWJjZGVmZ2g=":               "Basic *=",
		"abcdefghijkl, abcdefgh, abcdefg!": "*, *, abcdefg!",
		"second line":                      "*",
		"cut at abcdefg":                   "cut at *",
		"cut at schlüssel\uFFFD":           "cut at *",
	} {
		if got := m.Mask(text); got != strings.ReplaceAll(want, "*", Masked) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	err := m.MaskError(sqlerr.New(sqlerr.IOError, "%w", errors.New("abcdefgh")).WithDetail("abcdefgh").WithHint("abcdefgh"))
	if strings.Contains(err.Error(), "abc") || err.Unwrap() != nil || err.Code != sqlerr.IOError {
		t.Errorf("got %v, wrapping %v", err, err.Unwrap())
	}
}
