// Package tokens finds the secret of each of a server's users: in the environment, or else in
// a file that only its owner can read, which the server makes the first time it needs it.
package tokens

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/millrace-sql/millrace/exec"
)

// Variable names the environment variable that holds a user's token, if there is such a user.
func Variable(user string) string {
	return map[string]string{exec.Admin.Name: "MILLRACE_TOKEN", exec.Reader.Name: "MILLRACE_READ_TOKEN"}[user]
}

// FromEnvironment returns a user's token, or nothing. White space around it is dropped, as HTTP would.
func FromEnvironment(user string) string { return strings.TrimSpace(os.Getenv(Variable(user))) }

// Load returns the token of each user. Files are kept in dir, or if that is empty, with the configuration of the system's user.
func Load(dir string, log *slog.Logger) (map[exec.User]string, error) {
	admin, err := load(exec.Admin.Name, dir, log)
	if err != nil {
		return nil, fmt.Errorf("no token for admin: %w; set MILLRACE_TOKEN, or choose a place with --token-dir", err)
	}
	reader, err := load(exec.Reader.Name, dir, log)
	switch {
	case err != nil:
		log.Warn("the reader has no token, and cannot connect", "error", err)
		return map[exec.User]string{exec.Admin: admin}, nil
	case reader == admin:
		return nil, errors.New("the tokens of admin and reader must differ")
	}
	return map[exec.User]string{exec.Admin: admin, exec.Reader: reader}, nil
}

func load(user, dir string, log *slog.Logger) (token string, err error) {
	if token = FromEnvironment(user); token != "" {
		return token, nil
	}
	if dir == "" {
		if dir, err = os.UserConfigDir(); err != nil {
			return "", err
		}
		dir = filepath.Join(dir, "millrace")
	}
	path := filepath.Join(dir, user+".token")
	if token, err = read(path); errors.Is(err, fs.ErrNotExist) {
		if err = create(path); err == nil {
			token, err = read(path)
		}
	}
	if err == nil {
		log.Info("the token is in a file", "user", user, "path", path)
	}
	return token, err
}

func read(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	// Windows has no such bits.
	if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		return "", fmt.Errorf("%s is open to other users, and must have mode 600", path)
	}
	content, err := os.ReadFile(path)
	token := strings.TrimSpace(string(content))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return token, err
}

// create makes the file appear whole. Of two servers that start at once, both get the token of the first.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintln(file, rand.Text())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err = os.Link(file.Name(), path); errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
