package runtimes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/pack"
)

// packed is a language that embeds a pack.Shelf.
type packed interface {
	guest.Language
	guest.PackBuilder
	Packs() *pack.Shelf
}

func (c *Command) install(ctx context.Context, name string) error {
	language, known := c.Languages[name]
	if !known {
		return sqlerr.New(sqlerr.UndefinedObject, "language %q is not supported", name).
			WithHint("The languages are %s.", strings.Join(c.names(), ", "))
	}
	if p, ok := language.(packed); ok {
		err := c.installPack(ctx, name, p)
		if err != nil && ctx.Err() != nil {
			return sqlerr.New(sqlerr.QueryCanceled, "interrupted: nothing was installed")
		}
		return err
	}
	switch s := status(ctx, language); {
	case c.from != "" || c.source != "":
		return misused(fmt.Sprintf("language %q has no pack", name))
	case s.Found == "":
		return sqlerr.New(sqlerr.UndefinedFile, "language %q needs its own toolchain, which Millrace does not install", name).
			WithHint("Run: %s", s.Remedy)
	default:
		_, err := fmt.Fprintf(c.Stdout, "%s is ready: %s\n", name, s.Found)
		return err
	}
}

func (c *Command) installPack(ctx context.Context, name string, language packed) error {
	shelf := language.Packs()
	dir, err := c.target()
	if err != nil {
		return err
	}
	present := shelf.Installed(dir)
	if c.force {
		present = nil
	}
	wanted, err := c.obtain(ctx, language, present)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.Stderr, "Trying %s %s, which is compiled to machine code the first time\n", name, wanted.Version)
	if err := try(ctx, language, wanted.Pack); err != nil {
		return sqlerr.From(err).Within("the runtime pack does not work")
	}
	outcome := "is already installed"
	if present == nil || present.Digest != wanted.Digest {
		if err := shelf.Install(dir, wanted); err != nil {
			return err
		}
		outcome = "is installed"
	}
	if current, err := shelf.CurrentPack(); err != nil || current.Digest != wanted.Digest {
		fmt.Fprintf(c.Stderr, "To use this pack, put %s first in %s\n", dir, pack.PathVariable)
	}
	_, err = fmt.Fprintf(c.Stdout, "%s %s %s at %s\nSHA-256 %s\n", name, wanted.Version, outcome, shelf.Path(dir), wanted.Digest)
	return err
}

// target returns the directory to install into. It is made now, so that a bad one is known before a long build.
func (c *Command) target() (dir string, err error) {
	if dir = c.dir; dir == "" {
		dir, err = pack.DefaultDir()
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return "", sqlerr.New(sqlerr.IOError, "could not make a directory for the pack: %w", err).WithHint("Name one with --dir.")
	}
	return filepath.Abs(dir)
}

// obtain returns the pack to install, which is present if building would give the like of it.
func (c *Command) obtain(ctx context.Context, language packed, present *pack.Checked) (*pack.Checked, error) {
	shelf := language.Packs()
	if c.from != "" {
		fmt.Fprintf(c.Stderr, "Checking %s\n", c.from)
		content, err := os.ReadFile(c.from)
		if err != nil {
			return nil, sqlerr.New(sqlerr.IOError, "could not read the pack: %w", err)
		}
		return shelf.Verify(c.from, content)
	}
	if recipe, err := shelf.Recipe(); err != nil || present != nil && present.Recipe == recipe && c.source == "" {
		return present, err
	}
	content, err := c.build(ctx, language)
	if err != nil {
		return nil, err
	}
	return shelf.Verify("that was built", content)
}

func (c *Command) build(ctx context.Context, builder guest.PackBuilder) (content []byte, err error) {
	source := c.source
	if source != "" {
		if _, err := os.Stat(source); err != nil {
			return nil, sqlerr.New(sqlerr.IOError, "could not read the source: %w", err)
		}
		if source, err = filepath.Abs(source); err != nil {
			return nil, err
		}
	}
	scratch, err := os.MkdirTemp("", "millrace-pack-")
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not make a directory to build in: %w", err)
	}
	defer os.RemoveAll(scratch)
	return builder.BuildPack(ctx, scratch, source, c.Stderr)
}

// try creates and calls a function, which leaves the machine code and the booted interpreter in the cache.
func try(ctx context.Context, language guest.Language, candidate guest.Pack) (err error) {
	const answer = 42
	def := &guest.Definition{
		Name: "trial", Result: types.Integer, Body: fmt.Sprint("return ", answer), Pack: candidate,
		Limits: guest.Limits{Timeout: time.Minute, MemoryBytes: 256 << 20},
	}
	artifact, err := language.Compile(ctx, def, nil)
	if err != nil {
		return err
	}
	program, err := language.Load(ctx, def, artifact)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, program.Close()) }()
	instance, err := program.Instantiate(ctx, guest.Host{Env: &builtin.Env{Context: ctx, Zone: time.UTC}})
	if err != nil {
		return err
	}
	results, err := instance.Call(ctx, nil, 1)
	if err == nil && results.Datum(0) != types.NewInt(answer) {
		err = errors.New("it gave a wrong result")
	}
	return errors.Join(err, instance.Close())
}
