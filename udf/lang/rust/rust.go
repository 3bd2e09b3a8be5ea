// Package rust is LANGUAGE rust: a body compiled by rustc, with the standard library and no other crate.
//
// The body becomes a module of the crate in support, and generated glue calls it. Each SQL type is
// a marker type there, so rustc itself checks the signature, and an error in the glue is a mismatch.
//
// Whether or not the kernel confines rustc, a body cannot make it open a file. It has no
// procedural macros and no unstable features, so it cannot make up an identifier, and
// each way to a file needs one that screen refuses.
package rust

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/native"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/toolchain"
)

//go:embed support
var support embed.FS

const (
	bodyFile   = "body.rs"
	glueFile   = "glue.rs"
	moduleFile = "module.wasm"
)

// Language implements guest.Language.
type Language struct{ *native.Language }

// New returns LANGUAGE rust.
func New(runtime *sandbox.Runtime) Language { return Language{native.New("Rust", runtime, find)} }

// Supports implements guest.Versatile.
func (Language) Supports(kind expr.FunctionKind) bool { return kind != expr.AggregateFunction }

// Retracts implements guest.Versatile.
func (Language) Retracts(*guest.Definition, []byte) bool { return false }

var flags = []string{
	"lib.rs", "-o", moduleFile, "--crate-name=function", "--crate-type=cdylib", "--edition=2024", "--error-format=short",
	"-Awarnings", "-Astatic_mut_refs", "-Copt-level=3", "-Cpanic=abort", "-Ccodegen-units=1", "-Cstrip=symbols", "-Clink-arg=-zstack-size=1024",
	// The short format drops the linker's words. As an import, an undefined function is reported by name.
	"-Clink-arg=--allow-undefined",
}

// optionalParts are those of the support crate, by the words in a body or its glue that call for them.
var optionalParts = []struct{ name, words string }{
	{"decimal", `Decimal|rust_decimal|sql::Numeric`},
	{"json", `Value|json|from_str|millrace::Map|sql::Jsonb`},
	{"time", `Naive|Interval|Datelike|Timelike|sql::(Date|Time)`},
}

// Build implements native.Toolchain.
func (r *rustc) Build(ctx context.Context, def *guest.Definition, handler string) ([]byte, error) {
	tokens, err := scan(def.Body)
	if err != nil {
		return nil, err
	}
	body := rewrite(tokens)
	if err := screen(body); err != nil {
		return nil, err
	}
	glue := newGlue(def, handler, tokens)
	files := map[string]string{bodyFile: body + bodyEnding, glueFile: glue.String()}
	w, err := toolchain.NewWorkspace(files)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	crate, _ := fs.Sub(support, "support") // the name is valid
	if err := w.Copy(crate); err != nil {
		return nil, err
	}
	args := append(slices.Clone(flags), "--target="+r.target)
	if r.llvm >= 22 {
		// An endless recursion then overflows the stack at once. As a loop, it would run until its time limit.
		args = append(args, "-Cllvm-args=-opt-disable=tailcallelim")
	}
	for _, part := range optionalParts {
		if regexp.MustCompile(part.words).MatchString(def.Body + files[glueFile]) {
			args = append(args, "--cfg="+part.name)
		}
	}
	if _, err := w.Run(ctx, &r.Compiler, args...); err != nil {
		return nil, diagnose(err, glue)
	}
	return w.Read(moduleFile)
}

// diagnose prefers an error in the body, of which one in the glue may be an effect.
func diagnose(err error, glue *glue) error {
	if rejection, ok := errors.AsType[*toolchain.Rejection](err); ok {
		all := rejection.Diagnostics()
		if len(all) > 0 && all[0].File == glueFile && !slices.ContainsFunc(all, func(d toolchain.Diagnostic) bool { return d.File == bodyFile }) {
			return glue.mismatch(all[0])
		}
	}
	return toolchain.Diagnose(err, bodyFile)
}
