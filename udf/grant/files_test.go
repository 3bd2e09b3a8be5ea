//go:build unix

package grant

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/secret"
)

// tree makes the directories allowed/granted, allowed/granted/keys and allowed-not, with ways from one to another.
func tree(t *testing.T) (top string, policy *Policy) {
	top = t.TempDir()
	t.Chdir(top)
	err := errors.Join(
		os.MkdirAll("allowed/granted/keys", 0o700), os.Mkdir("allowed-not", 0o700),
		os.WriteFile("allowed/granted/file", []byte("inside"), 0o600), os.WriteFile("allowed/granted/keys/KEY", []byte("key"), 0o600),
		os.WriteFile("allowed/other", []byte("outside"), 0o600), syscall.Mkfifo("allowed/granted/pipe", 0o600),
		os.Symlink("file", "allowed/granted/near"), os.Symlink("../other", "allowed/granted/up"), os.Symlink("loop", "allowed/granted/loop"),
		os.Symlink(filepath.Join(top, "allowed/other"), "allowed/granted/absolute"),
		os.Symlink("../allowed-not", "allowed/away"), os.Symlink("allowed/granted", "alias"),
	)
	if err != nil {
		t.Fatal(err)
	}
	return top, must(NewPolicy([]string{"allowed"}, nil, secret.Store{Dir: "allowed/granted/keys"}))
}

func TestDirectoryMustLieWithinThePolicy(t *testing.T) {
	top, policy := tree(t)
	for dir, want := range map[string]string{
		"allowed": "<nil>", "allowed/granted": "<nil>", "alias": "<nil>",
		".": "--udf-allow-read", "allowed-not": "--udf-allow-read", "allowed/away": "--udf-allow-read", "missing": "--udf-allow-read",
		"allowed/missing": "no such file", "allowed/other": "not a directory", "allowed/granted/pipe": "not a directory",
	} {
		if err := policy.Grants(catalog.Grants{Read: []string{filepath.Join(top, dir)}}).Check(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", dir, err, want)
		}
	}
}

func TestNothingLeadsOutOfADirectory(t *testing.T) {
	top, policy := tree(t)
	dir := filepath.Join(top, "allowed/granted")
	access := open(t, policy, catalog.Grants{Read: []string{dir}})
	const refused = "allow_read option does not grant it"
	for name, want := range map[string]string{
		"file": "inside", "near": "inside", "keys/../file": "inside",
		"../other": refused, "up": refused, "absolute": refused, "pipe": refused, "keys/KEY": refused,
		"missing": "no such file", "loop": "too many levels", "keys": "is a directory",
	} {
		content, err := access.ReadFile(dir+"/"+name, 1<<20)
		if got := fmt.Sprint(string(content), err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		if content, err = fs.ReadFile(access.Mounts()[dir], name); (err == nil) != (want == "inside") || errors.Is(err, fs.ErrPermission) != (want == refused) {
			t.Errorf("%s, mounted: got %q and %v", name, content, err)
		}
	}
	if _, err := access.ReadFile(dir+"/file", 5); !strings.Contains(fmt.Sprint(err), "larger than the limit") {
		t.Errorf("past the limit: %v", err)
	}
	for name, want := range map[string]error{"up": nil, "pipe": nil, "../other": fs.ErrPermission} {
		if _, err := fs.Lstat(access.Mounts()[dir], name); !errors.Is(err, want) {
			t.Errorf("describing %s: got %v, want %v", name, err, want)
		}
	}
	if entries, err := fs.ReadDir(access.Mounts()[dir], "keys"); err != nil || len(entries) != 1 {
		t.Errorf("listed %v, %v", entries, err)
	}
}

func TestOpenFilesAreLimited(t *testing.T) {
	top, policy := tree(t)
	dir := filepath.Join(top, "allowed")
	mounted := open(t, policy, catalog.Grants{Read: []string{dir}}).Mounts()[dir]
	for range maxOpenFiles - 1 {
		defer must(mounted.Open("other")).Close()
	}
	for range 2 {
		last := must(mounted.Open("other"))
		if _, err := mounted.Open("other"); !errors.Is(err, syscall.EMFILE) {
			t.Errorf("one too many: %v", err)
		}
		last.Close()
	}
}
