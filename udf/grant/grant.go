// Package grant decides what a function may reach outside its sandbox, and reaches it on the function's behalf.
//
// The Policy is what the engine was started with. A function's Grants are what
// its definition asks for. Each instance opens an Access from those, and that is when
// they are held against the policy, so a stored function never outlives a permission.
package grant

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/secret"
)

// Policy bounds the grants of every function.
type Policy struct {
	dirs    []string
	hosts   hostList
	secrets secret.Store
	lookup  lookupFunc
}

// NewPolicy returns one that allows the given directories with all below them, and the given hosts.
func NewPolicy(dirs, hosts []string, secrets secret.Store) (*Policy, error) {
	p := &Policy{secrets: secrets, lookup: net.DefaultResolver.LookupNetIP}
	for _, dir := range dirs {
		absolute, err := CleanDir(dir)
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid directory %q to let functions read: %w", dir, err)
		}
		p.dirs = append(p.dirs, absolute)
	}
	for _, text := range hosts {
		allowed, err := parseHost(text)
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid host to let functions call: %w", err)
		}
		p.hosts = append(p.hosts, allowed)
	}
	return p, nil
}

// CleanDir returns a directory as a grant holds it.
func CleanDir(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("expected a directory")
	}
	return filepath.Abs(dir)
}

// Grants are those of one revision of a function. They are safe for concurrent use, and nil grants nothing.
type Grants struct {
	// Masker hides each secret that an instance has been given.
	secret.Masker
	policy *Policy
	asked  catalog.Grants

	mu sync.Mutex
	// transport is not shared with other functions, whose grants might not have let them open its connections.
	transport *http.Transport
}

// Grants returns what a definition asks for, unchecked. The caller closes it.
func (p *Policy) Grants(asked catalog.Grants) *Grants { return &Grants{policy: p, asked: asked} }

// Check returns the error that an instance would get if it started now.
func (g *Grants) Check() error {
	access, err := g.Open()
	if err != nil {
		return err
	}
	return access.Close()
}

// Close drops the connections that are kept for later requests.
func (g *Grants) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.transport != nil {
		g.transport.CloseIdleConnections()
	}
}

// Access is what one instance reaches. Apart from HTTP, it belongs to one goroutine.
type Access struct {
	// Secrets has the value of each by its name.
	Secrets map[string]string

	grants    *Grants
	dirs      []*directory
	hosts     hostList
	openFiles int
}

// Open checks the grants against the policy, and reads the secrets. The caller closes the result.
func (g *Grants) Open() (*Access, error) {
	a := &Access{grants: g}
	if g == nil {
		return a, nil
	}
	if err := a.open(); err != nil {
		_ = a.Close() // the first failure is the one to report
		return nil, err
	}
	return a, nil
}

func (a *Access) open() error {
	g := a.grants
	for _, path := range g.asked.Read {
		root, err := g.policy.openDir(path)
		if err != nil {
			return err
		}
		a.dirs = append(a.dirs, &directory{path: path, root: root, access: a})
	}
	for _, text := range g.asked.HTTP {
		asked, err := parseHost(text)
		if err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%w", err)
		}
		if !g.policy.hosts.covers(asked) {
			return notAllowed("call", text, "--udf-allow-http")
		}
		a.hosts = append(a.hosts, asked)
	}
	a.Secrets = make(map[string]string, len(g.asked.Secrets))
	for _, name := range g.asked.Secrets {
		value, err := g.policy.secrets.Resolve(name)
		if err != nil {
			return err
		}
		g.Add(value)
		a.Secrets[name] = value
	}
	return nil
}

func notAllowed(verb, what, flag string) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: the engine's %s does not let functions %s %q", flag, verb, what).
		WithHint("Start the engine with %s '%s'.", flag, what)
}

// Secret returns the value of one that is granted.
func (a *Access) Secret(name string) (string, error) {
	value, ok := a.Secrets[name]
	if !ok {
		return "", denied("secret", name, "secrets")
	}
	return value, nil
}

// denied words a refusal for the guest, which raises it in its own way.
func denied(kind, name, option string) error {
	return fmt.Errorf("permission denied for %s %q: the function's %s option does not grant it", kind, name, option)
}

// Mounts returns the granted directories by their paths.
func (a *Access) Mounts() map[string]fs.FS {
	mounts := make(map[string]fs.FS, len(a.dirs))
	for _, dir := range a.dirs {
		mounts[filepath.ToSlash(dir.path)] = dir
	}
	return mounts
}

// Close lets go of the directories.
func (a *Access) Close() (err error) {
	for _, dir := range a.dirs {
		err = errors.Join(err, dir.root.Close())
	}
	return err
}
