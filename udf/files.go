package udf

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/udf/guest"
)

// maxBodyFileBytes is several times the size of the largest interpreters.
const maxBodyFileBytes = 256 << 20

// readFiles takes in the body and whatever the language's own options name.
// It returns what becomes guest.Definition.Attached.
func (q *Request) readFiles(language guest.Language) (attached []byte, err error) {
	f := &q.Function
	if attacher, ok := language.(guest.Attacher); ok {
		attached, err = attacher.Attach(q.Options)
	}
	if err != nil {
		return nil, err
	}
	_, binary := language.(guest.Binary)
	switch inline := q.BodyKind != ast.FileBody && q.BodyKind != ast.Base64Body; {
	case inline && binary:
		err = sqlerr.New(sqlerr.InvalidFunctionDefinition, "a body in language %q is not text", f.Language).
			WithHint("Give it with USING FILE or USING BASE64.")
	case binary:
		attached, err = q.readBody()
		f.Body = ""
	case !inline:
		f.Body, err = q.readTextBody()
	}
	if err != nil {
		return nil, sqlerr.From(err).At(q.BodyPos)
	}
	if q.BodyKind == ast.FileBody || q.BodyKind == ast.Base64Body {
		q.BodyPos = sqlerr.Pos{} // the statement does not hold the body's lines
	}
	if attached != nil {
		f.Attached = artifact.Digest(attached)
	}
	return attached, nil
}

func (q *Request) readTextBody() (string, error) {
	content, err := q.readBody()
	if err != nil {
		return "", err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return "", sqlerr.New(sqlerr.CharacterNotInRepertoire, "the body is not UTF-8 text").
			WithHint("Save it as UTF-8. A WebAssembly module needs LANGUAGE wasm.")
	}
	// Several languages would take it for a function that returns NULL.
	if len(bytes.TrimSpace(content)) == 0 {
		return "", sqlerr.New(sqlerr.InvalidFunctionDefinition, "the body is empty")
	}
	return string(content), nil
}

func (q *Request) readBody() ([]byte, error) {
	if q.BodyKind == ast.Base64Body {
		content, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(q.Function.Body), ""))
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidFunctionDefinition, "could not decode the body: %w", err)
		}
		return content, nil
	}
	// Its kind is looked at first, since opening a pipe could block for ever.
	var content []byte
	info, err := os.Stat(q.Function.Body)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, sqlerr.New(sqlerr.UndefinedFile, "could not read the body: %w", err)
	case err != nil:
	case !info.Mode().IsRegular():
		return nil, sqlerr.New(sqlerr.WrongObjectType, "could not read the body: %q is not a regular file", q.Function.Body)
	case info.Size() > maxBodyFileBytes:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the file of a body may have at most %d MB", maxBodyFileBytes>>20)
	default:
		content, err = os.ReadFile(q.Function.Body)
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not read the body: %w", err)
	}
	return content, nil
}
