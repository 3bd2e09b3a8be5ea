package javascript

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// hostInterface numbers what a pack relies on: the services, and how the interpreter is driven.
// Stored packs keep theirs, so a change other than an addition must go on serving the old number.
const hostInterface = 1

// stackBytes holds about 10,000 plain JavaScript calls.
const stackBytes = 4 << 20

// build is the patched QuickJS, with the JavaScript that belongs to it.
//
// As a pack, it is a line of JSON and then the binary. It is put together in every
// process that creates a function, which is why it is not an archive of package pack.
type build struct {
	Interface int      `json:"interface"`
	Natives   []native `json:"natives"`
	// HostFunctions names what the natives call.
	HostFunctions []string `json:"host_functions"`
	// RandomState is where a JSContext keeps the state of Math.random.
	RandomState uint32 `json:"random_state"`
	// Boot is a function that takes the natives, and returns what the interpreter calls.
	Boot string `json:"boot"`
}

//go:embed js
var sources embed.FS

var embeddedPack = sync.OnceValues(func() (guest.Pack, error) {
	b, binary, err := patchInterpreter()
	if err != nil {
		return guest.Pack{}, err
	}
	b.Interface = hostInterface
	b.Boot, err = bootScript()
	head, marshalErr := json.Marshal(b)
	content := slices.Concat(head, []byte("\n"), binary)
	return guest.Pack{Digest: artifact.Digest(content), Read: func() ([]byte, error) { return content, nil }}, errors.Join(err, marshalErr)
})

var (
	// glueParts share a scope, with each other and with the generated glue.
	glueParts = []string{"prelude", "table", "aggregate", "nested"}
	// libraries each have a scope of their own, and return their exports. One may use those before it.
	libraries = []string{"encoding", "url", "events", "fetch"}
)

func bootScript() (_ string, err error) {
	read := func(name string) []byte {
		source, readErr := sources.ReadFile("js/" + name + ".js")
		err = errors.Join(err, readErr)
		return source
	}
	script := []byte(`(natives => { "use strict";`)
	for _, name := range glueParts {
		script = append(script, read(name)...)
	}
	for _, name := range libraries {
		script = fmt.Appendf(script, "addLibrary(%q, () => {%s});\n", name, read(name))
	}
	return string(script) + "return { generate: glue => eval(glue), describe, settleTopLevel }; })", err
}

// CurrentPack implements guest.Packed.
func (*Language) CurrentPack() (guest.Pack, error) { return embeddedPack() }

// openedPack is a pack with its interpreter compiled.
type openedPack struct {
	build  *build
	module *sandbox.Module
}

// open returns a pack with a hold on its module for the caller to close. It stays compiled until the language is closed.
func (l *Language) open(ctx context.Context, pack guest.Pack) (openedPack, error) {
	if opened, ok := l.share(pack.Digest); ok {
		return opened, nil
	}
	content, err := pack.Read()
	if err != nil {
		return openedPack{}, err
	}
	opened := openedPack{build: &build{}}
	head, binary, _ := bytes.Cut(content, []byte("\n"))
	if err := json.Unmarshal(head, opened.build); err != nil {
		return openedPack{}, sqlerr.New(sqlerr.DataCorrupted, "the stored interpreter is damaged: %w", err)
	}
	if opened.build.Interface != hostInterface {
		return openedPack{}, errFromLaterRelease
	}
	opened.module, err = l.runtime.CompileInterpreter(ctx, sandbox.Interpreter{
		Digest: pack.Digest, Read: func() ([]byte, error) { return binary, nil },
		Options: wasm.Options{StackBytes: stackBytes}, Boot: sandbox.Boot{Run: opened.build.boot},
	})
	if err != nil {
		return openedPack{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ok := l.opened[pack.Digest]; !ok {
		l.opened[pack.Digest] = openedPack{build: opened.build, module: opened.module.Share()}
	}
	return opened, nil
}

func (l *Language) share(digest string) (openedPack, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	opened, ok := l.opened[digest]
	if ok {
		opened.module = opened.module.Share()
	}
	return opened, ok
}

// Close lets go of the compiled interpreters. Programs keep holds of their own.
func (l *Language) Close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, opened := range l.opened {
		err = errors.Join(err, opened.module.Close())
	}
	clear(l.opened)
	return err
}
