package udf

import (
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/secret"
	"github.com/millrace-sql/millrace/udf/grant"
	"github.com/millrace-sql/millrace/udf/guest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// echo is a language whose artifact is the body, and whose programs only say what they were loaded from.
type echo struct{}

type loaded struct {
	guest.Program
	from string
}

func (echo) Execution() string { return "compiled" }

func (echo) Compile(_ context.Context, def *guest.Definition, _ guest.Binder) ([]byte, error) {
	return append([]byte(def.Body), def.Attached...), nil
}

func (echo) Load(_ context.Context, def *guest.Definition, content []byte) (guest.Program, error) {
	if def.Pack.Digest == "" {
		return loaded{from: string(content)}, nil
	}
	pack, err := def.Pack.Read()
	return loaded{from: string(content) + " on " + string(pack)}, err
}

type binaryEcho struct{ echo }

func (binaryEcho) BinaryBodies() {}

type packedEcho struct {
	echo
	installed string
}

func (l *packedEcho) CurrentPack() (guest.Pack, error) {
	if l.installed == "" {
		return guest.Pack{}, sqlerr.New(sqlerr.UndefinedFile, "no pack is installed")
	}
	content := []byte(l.installed)
	return guest.Pack{Digest: artifact.Digest(content), Read: func() ([]byte, error) { return content, nil }}, nil
}

func newTestRegistry(t *testing.T, language guest.Language) *Registry {
	log := slog.New(slog.DiscardHandler)
	store := must(kv.Open("", log))
	t.Cleanup(func() { store.Close() })
	policy := must(grant.NewPolicy(nil, nil, secret.Store{}))
	return NewRegistry(must(catalog.Open(store)), artifact.Directory{FS: disk.OS{}, Path: t.TempDir()}, map[string]guest.Language{"echo": language}, policy, log)
}

func replace(t *testing.T, r *Registry, kind ast.BodyKind, body string) (*catalog.Function, error) {
	f, _, err := r.Create(t.Context(), &Request{
		Function: catalog.Function{FunctionSpec: catalog.FunctionSpec{Name: "f", Result: types.Text, Language: "echo", Body: body}},
		Options:  options.NewSet(nil), BodyKind: kind, Replace: true,
	})
	return f, err
}

// loadAfresh returns what a new process would load f from, or the SQLSTATE of what goes wrong.
func loadAfresh(t *testing.T, r *Registry, f *catalog.Function, err error) string {
	var program guest.Program
	if err == nil {
		program, err = (&revision{Function: f, registry: r}).load(t.Context())
	}
	if err != nil {
		return sqlerr.From(err).SQLState()
	}
	return program.(loaded).from
}

func TestARevisionKeepsItsPack(t *testing.T) {
	language := &packedEcho{}
	r := newTestRegistry(t, language)
	for _, step := range []struct {
		installed, body, want string
		revision              int
	}{
		{"", "a", "58P01", 0},
		{"one", "a", "a on one", 1},
		{"two", "a", "a on one", 1},
		{"", "a", "a on one", 1},
		{"two", "b", "b on two", 2},
	} {
		language.installed = step.installed
		f, err := replace(t, r, ast.QuotedBody, step.body)
		if got := loadAfresh(t, r, f, err); got != step.want || err == nil && f.Revision != step.revision {
			t.Errorf("%+v: got %s from %+v", step, got, f)
		}
	}
}

func TestCreatingAgainMendsAStoredPack(t *testing.T) {
	language := &packedEcho{installed: "one"}
	r := newTestRegistry(t, language)
	for _, c := range []struct {
		spoil                    func(path string) error
		state, installed, mended string
	}{
		{func(path string) error { return os.WriteFile(path, []byte("on"), 0o600) }, "XX001", "one", "a on one"},
		{os.Remove, "58030", "one", "a on one"},
		{os.Remove, "58030", "two", "a on two"},
	} {
		f := must(replace(t, r, ast.QuotedBody, "a"))
		if err := c.spoil(filepath.Join(r.artifacts.(artifact.Directory).Path, f.Pack)); err != nil {
			t.Fatal(err)
		}
		if got := loadAfresh(t, r, f, nil); got != c.state {
			t.Errorf("spoiled: got %s, want %s", got, c.state)
		}
		language.installed = c.installed
		if f, err := replace(t, r, ast.QuotedBody, "a"); loadAfresh(t, r, f, err) != c.mended {
			t.Errorf("got %s, want %s", loadAfresh(t, r, f, err), c.mended)
		}
	}
}

func TestBodiesFromFilesAndBase64(t *testing.T) {
	text, binary, path := newTestRegistry(t, echo{}), newTestRegistry(t, binaryEcho{}), filepath.Join(t.TempDir(), "body")
	for content, want := range map[string]string{
		"é\n": "é\n", "a\r\nb": "a\r\nb", "": "42P13", "\ufeffa": "a", "\xff\xfea\x00\xe9\x00": "aé", "\xfe\xff\x00a": "a",
		"\xe9": "22021", "\ufeff\xe9": "22021", "\x00asm": "22021",
	} {
		encoded := strings.Join(strings.Split(base64.StdEncoding.EncodeToString([]byte(content)), ""), "\r\n ")
		for kind, body := range map[ast.BodyKind]string{ast.FileBody: path, ast.Base64Body: encoded} {
			for r, want := range map[*Registry]string{text: want, binary: content} {
				written := os.WriteFile(path, []byte(content), 0o600)
				f, err := replace(t, r, kind, body)
				if got := loadAfresh(t, r, f, errors.Join(written, err, os.Remove(path))); got != want {
					t.Errorf("%q from %q: got %q, want %q", content, body, got, want)
				}
			}
		}
	}
}

func TestBodiesThatCannotBeRead(t *testing.T) {
	r, dir := newTestRegistry(t, binaryEcho{}), t.TempDir()
	huge := filepath.Join(dir, "huge")
	if err := errors.Join(os.WriteFile(huge, nil, 0o600), os.Truncate(huge, maxBodyFileBytes+1)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		kind       ast.BodyKind
		body, want string
	}{
		{ast.FileBody, filepath.Join(dir, "missing"), "58P01"}, {ast.FileBody, dir, "42809"}, {ast.FileBody, huge, "54000"},
		{ast.Base64Body, "a!==", "42P13"}, {ast.QuotedBody, "text", "42P13"},
	} {
		if f, err := replace(t, r, c.kind, c.body); loadAfresh(t, r, f, err) != c.want {
			t.Errorf("%s: got %v, want %s", c.body, err, c.want)
		}
	}
}
