package guest

import (
	"context"
	"io"

	"github.com/millrace-sql/millrace/sql/options"
)

// Pack is an interpreter with its library. It is stored as an artifact, so a revision keeps the one that it was created with.
type Pack struct {
	// Digest is the SHA-256 of what Read returns. A language shares what it has loaded by it.
	Digest string
	Read   func() ([]byte, error)
}

// Packed is a Language whose interpreter is a Pack.
type Packed interface {
	// CurrentPack returns the one that new definitions get. If there is none, the error's hint has the command that gets it.
	CurrentPack() (Pack, error)
}

// Attacher is a Language with options of its own.
type Attacher interface {
	// Attach reads those options, and returns all that they add to a definition, such as the
	// content of files. Equal options and files give equal bytes, and none give nil.
	Attach(set *options.Set) ([]byte, error)
}

// Binary is a Language whose bodies are not text, and come from USING FILE or USING BASE64.
type Binary interface {
	BinaryBodies()
}

// Dependent is a Language that needs a pack or a toolchain to compile.
type Dependent interface {
	// Status looks for it.
	Status(ctx context.Context) Status
}

// Status says whether functions can be created in a language.
type Status struct {
	// Found names the pack or the toolchain, with its version and place. It is empty if there is none.
	Found string
	// Remedy is the exact command that gets what is missing.
	Remedy string
}

// PackBuilder is a Packed language whose pack can be made on this machine.
type PackBuilder interface {
	// BuildPack returns the content of a pack, and tells of its work on progress. It works in
	// the empty directory scratch. Unless source is empty, it is a file to use in place of the main download.
	BuildPack(ctx context.Context, scratch, source string, progress io.Writer) ([]byte, error)
}
