package pack

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func shelfOf(t *testing.T, language string, number int) *Shelf {
	s := NewShelf(sandbox.NewRuntime(""), Spec{Language: language, Interface: number, Sources: fstest.MapFS{}, Mount: "/toy"})
	t.Cleanup(func() { must(0, s.Close()) })
	return s
}

func toyPack(s *Shelf, version string) []byte {
	interpreter := &wasm.Module{Memories: []wasm.Limits{{Min: 1}}}
	return must(s.Build(version, map[string][]byte{InterpreterFile: interpreter.Encode(), "lib/a": []byte("abc"), "lib/b": nil}))
}

func TestEqualFilesGiveEqualPacks(t *testing.T) {
	s := shelfOf(t, "toy", 1)
	content := toyPack(s, "1")
	if !bytes.Equal(content, toyPack(s, "1")) {
		t.Error("two builds differ")
	}
	if got := must(s.Verify("it", content)).Digest; got != artifact.Digest(content) {
		t.Errorf("the digest %s is not the one that the pack is stored under", got)
	}
}

func TestEveryChangedOrMissingByteIsNoticed(t *testing.T) {
	s := shelfOf(t, "toy", 1)
	content := toyPack(s, "1")
	for i := range content {
		changed := bytes.Clone(content)
		changed[i] ^= 1
		for _, bad := range [][]byte{changed, content[:i]} {
			if _, err := s.check("it", bad); err == nil || sqlerr.From(err).Code != sqlerr.DataCorrupted {
				t.Fatalf("at byte %d: got %v", i, err)
			}
		}
	}
}

func TestTheFirstPackOnThePathIsCurrent(t *testing.T) {
	first, second, s := t.TempDir(), filepath.Join(t.TempDir(), "it's here"), shelfOf(t, "toy", 2)
	t.Setenv(PathVariable, first+string(filepath.ListSeparator)+second)
	install := func(dir string, by *Shelf, version string) {
		must(0, s.Install(dir, must(by.Verify("it", toyPack(by, version)))))
	}
	expect := func(wants ...string) {
		t.Helper()
		got := s.Status(t.Context()).Found
		if _, err := s.CurrentPack(); err != nil {
			got = err.Error()
		}
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("got %q, want %q in it", got, want)
			}
		}
	}
	expect("is not installed", "Run: millrace runtime install toy")
	install(second, shelfOf(t, "toy", 1), "1")
	expect("has interface 1, and this release has 2", "install toy --dir '")
	install(second, shelfOf(t, "other", 2), "1")
	expect(`is for language "other"`)
	install(second, s, "1")
	expect("toy 1 at " + second)
	install(second, s, "2")
	expect("toy 2 at " + second)
	install(first, s, "3")
	expect("toy 3 at " + first)
	must(0, os.Truncate(s.Path(first), 100))
	expect("is damaged", "Run: millrace runtime install toy")
}

func TestStoredPacksOpenUnlessTheyAreNewer(t *testing.T) {
	s, reads := shelfOf(t, "toy", 2), 0
	stored := func(number int) guest.Pack {
		content := toyPack(shelfOf(t, "toy", number), "1")
		return guest.Pack{Digest: artifact.Digest(content), Read: func() ([]byte, error) { reads++; return content, nil }}
	}
	older := must(s.Open(t.Context(), stored(1)))
	if again := must(s.Open(t.Context(), stored(1))); again != older || reads != 1 {
		t.Errorf("the pack was read %d times", reads)
	}
	if _, err := s.Open(t.Context(), stored(3)); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Errorf("got %v", err)
	}

	if entries := must(fs.ReadDir(older.Mounts["/toy"], "lib")); len(entries) != 2 {
		t.Errorf("lib has %v", entries)
	}
	file := must(older.Files.Open("lib/a"))
	must(file.(io.Seeker).Seek(1, io.SeekStart))
	if rest := string(must(io.ReadAll(file))); rest != "bc" {
		t.Errorf("read %q after seeking", rest)
	}
}
