package udf

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf/grant"
	"github.com/millrace-sql/millrace/udf/guest"
)

// compilerVersion rises with each release in which an unchanged definition may compile to another artifact.
const compilerVersion = 2

// Request is a CREATE FUNCTION with its types resolved.
type Request struct {
	// Function lacks its options, digest and revision.
	Function catalog.Function
	Options  *options.Set
	// BodyKind says whether Function.Body is the body itself, a path, or base64.
	BodyKind ast.BodyKind
	BodyPos  sqlerr.Pos
	// LanguagePos is where the language is named.
	LanguagePos sqlerr.Pos
	// Binder adds what the body refers to to Function.Uses.
	Binder               guest.Binder
	Replace, IfNotExists bool
	// ValidateOnly stops once the function has compiled, and stores nothing.
	ValidateOnly bool
	// Verify, unless it is nil, has the last word before the record is written.
	Verify func() error

	filesRead bool
}

// Outcome says what a CREATE did.
type Outcome uint8

// The outcomes.
const (
	Created   Outcome = iota // a new function or a new revision
	Unchanged                // the current revision has the same definition
	Skipped                  // IF NOT EXISTS met the function
	Repeated                 // a new revision, with a definition that has been rolled back
)

// Create compiles and validates a function, stores its artifact, and only then
// writes its record. It returns the revision that is current afterwards.
func (r *Registry) Create(ctx context.Context, request *Request) (current *catalog.Function, outcome Outcome, err error) {
	f := &request.Function
	language, err := r.languageFor(request)
	if err != nil {
		return nil, 0, err
	}
	readOptions(&f.FunctionSpec, request.Options)
	if _, isHybrid := language.(guest.Hybrid); isHybrid {
		f.Interpret = !request.Options.Bool("compile", true)
	}
	f.Compiler = compilerVersion
	// A definition that is skipped needs no files, but its options must be right.
	attached, readErr := request.readFiles(language)
	request.filesRead = readErr == nil
	if err := request.Options.Err(); err != nil {
		return nil, 0, err
	}
	// Checked here to spare the compiler, and again below, where it cannot race.
	current = r.catalog.Snapshot().Function(f.Signature())
	if outcome, err = request.against(current); err != nil || outcome == Skipped {
		return current, outcome, err
	}
	if readErr != nil {
		return nil, 0, readErr
	}
	grants := r.policy.Grants(f.Grants)
	defer grants.Close()
	if err := grants.Check(); err != nil {
		return nil, 0, err
	}
	release, err := r.HoldArtifacts(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer release()
	if r.isIntactRepeat(language, f, current) {
		return current, Unchanged, nil
	}
	if err = r.compile(ctx, language, request, attached, grants); err != nil {
		return nil, 0, grants.MaskError(sqlerr.From(err))
	}
	if request.ValidateOnly {
		return current, Unchanged, nil
	}
	record := *f
	err = r.catalog.Update(func(tx *catalog.Tx) error {
		current = tx.Function(record.Signature())
		if outcome, err = request.against(current); err != nil || outcome != Created {
			return err
		}
		if request.Verify != nil {
			if err := request.Verify(); err != nil {
				return err
			}
		}
		if succeed(&record, current); record.RolledBack[fingerprint(record.FunctionSpec)] > 0 {
			outcome = Repeated
			delete(record.RolledBack, fingerprint(record.FunctionSpec))
		}
		current = &record
		tx.PutFunction(current)
		return ctx.Err()
	})
	r.UnloadUnused()
	return current, outcome, err
}

// FilesDiffer reports whether the files that a skipped request names can be read, and are not those that current was made of.
func (q *Request) FilesDiffer(current *catalog.Function) bool {
	f := &q.Function
	return q.filesRead && (f.Attached != current.Attached || q.BodyKind == ast.FileBody && f.Body != current.Body)
}

// against says what the request does to the current revision, which may be nil.
func (q *Request) against(current *catalog.Function) (Outcome, error) {
	f := &q.Function
	refuse := func(what string) error {
		return sqlerr.New(sqlerr.InvalidFunctionDefinition, "cannot %s existing function", what).
			WithHint("Use DROP %s %s first.", strings.ToUpper(current.Noun()), f.Signature())
	}
	switch {
	case current == nil:
		return Created, nil
	case q.IfNotExists:
		return Skipped, nil
	case !q.Replace:
		return 0, sqlerr.New(sqlerr.DuplicateFunction, "function %q already exists with same argument types", f.Name).
			WithHint("Use CREATE OR REPLACE %s to give it a new revision.", strings.ToUpper(current.Noun()))
	case f.Kind != current.Kind:
		return 0, refuse("change routine kind of")
	case f.Result != current.Result || f.Void != current.Void || !slices.Equal(f.Columns, current.Columns):
		return 0, refuse("change return type of")
	case len(f.Defaults) < len(current.Defaults):
		return 0, refuse("remove parameter defaults from")
	case sameSpec(f.FunctionSpec, current.FunctionSpec):
		return Unchanged, nil
	}
	return Created, nil
}

// sameSpec compares as the catalog stores, where an empty list and no list are one.
func sameSpec(a, b catalog.FunctionSpec) bool {
	storedA, errA := json.Marshal(a)
	storedB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(storedA, storedB)
}

func (r *Registry) languageFor(request *Request) (guest.Language, error) {
	language, err := r.language(request.Function.Language)
	if err != nil {
		return nil, sqlerr.From(err).At(request.LanguagePos)
	}
	if kind := request.Function.Kind; !supports(language, kind) {
		var able []string
		for _, name := range slices.Sorted(maps.Keys(r.languages)) {
			if supports(r.languages[name], kind) {
				able = append(able, name)
			}
		}
		return nil, sqlerr.Unsupported(request.LanguagePos, fmt.Sprintf("defining %s functions in language %q", kind, request.Function.Language)).
			WithHint("The languages that have them are %s.", strings.Join(able, ", "))
	}
	return language, nil
}

func supports(language guest.Language, kind expr.FunctionKind) bool {
	versatile, ok := language.(guest.Versatile)
	return kind == expr.ScalarFunction || ok && versatile.Supports(kind)
}

// isIntactRepeat reports whether f is the current definition again, in a language whose output
// depends on what is installed, or after an upgrade. So a script that is run twice needs no toolchain the second
// time, and a newer pack or toolchain makes no revision that nobody asked for.
func (r *Registry) isIntactRepeat(language guest.Language, f, current *catalog.Function) bool {
	_, dependent := language.(guest.Dependent)
	_, packed := language.(guest.Packed)
	if current == nil || !dependent && !packed && current.Compiler == f.Compiler {
		return false
	}
	repeated := f.FunctionSpec
	if repeated.Compiler != current.Compiler {
		repeated.Compiler, repeated.Uses, repeated.Planned = current.Compiler, current.Uses, current.Planned
	}
	repeated.Digest, repeated.Pack, repeated.Retracts = current.Digest, current.Pack, current.Retracts
	repeated.Translated, repeated.Obstacle = current.Translated, current.Obstacle
	return sameSpec(repeated, current.FunctionSpec) && r.isIntact(current.Digest) && (current.Pack == "" || r.isIntact(current.Pack))
}

func (r *Registry) isIntact(digest string) bool {
	_, err := r.artifacts.Get(digest)
	return err == nil
}

// compile stores the artifacts of a request, and names them in its function.
func (r *Registry) compile(ctx context.Context, language guest.Language, request *Request, attached []byte, grants *grant.Grants) (err error) {
	f := &request.Function
	ctx, compiling := span.Step(ctx, "compile", f.Name)
	compiling.SetText("millrace.function.language", f.Language)
	defer func() { compiling.End(err) }()
	definition := definitionOf(&f.FunctionSpec, grants)
	definition.BodyPos, definition.Attached = request.BodyPos, attached
	hybrid, isHybrid := language.(guest.Hybrid)
	definition.Translate = isHybrid && !f.Interpret && !request.ValidateOnly
	if packed, ok := language.(guest.Packed); ok {
		if definition.Pack, err = packed.CurrentPack(); err != nil {
			return sqlerr.From(err).At(request.LanguagePos)
		}
	}
	content, err := language.Compile(ctx, definition, request.Binder)
	if err != nil || request.ValidateOnly {
		return err
	}
	if definition.Kind == expr.AggregateFunction {
		f.Retracts = language.(guest.Versatile).Retracts(definition, content)
	}
	if definition.Translate {
		obstacle := hybrid.Obstacle(definition, content)
		if f.Translated = obstacle == nil; !f.Translated && obstacle.Line > 0 {
			f.Obstacle = fmt.Sprintf("line %d: %s", obstacle.Line, obstacle)
		} else if !f.Translated {
			f.Obstacle = obstacle.Error()
		}
	}
	if f.Pack = definition.Pack.Digest; f.Pack != "" && !r.isIntact(f.Pack) {
		pack, err := definition.Pack.Read()
		if err == nil {
			f.Pack, err = r.artifacts.Put(pack)
		}
		if err != nil {
			return err
		}
	}
	f.Digest, err = r.artifacts.Put(content)
	return err
}
