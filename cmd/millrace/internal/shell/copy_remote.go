package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/format"
)

// copyThroughClient runs a COPY whose file the session cannot reach, as one of STDIN or STDOUT.
// head and tail are its text before and after the path.
func (s *Shell) copyThroughClient(ctx context.Context, statement *ast.Copy, head, tail string) error {
	path, stream := statement.Path.Text, "STDIN"
	if statement.Query != nil {
		stream = "STDOUT"
	}
	statements, err := s.session.Parse(&sqlerr.Source{Text: head + stream + " " + withOptions(tail, impliedOptions(statement))})
	if err != nil {
		return err
	}
	var tag string
	run := func(file *os.File) (err error) {
		defer s.showProgress()()
		tag, err = s.session.Copy(ctx, statements[0].(*ast.Copy), copyClient{in: file, out: file})
		return err
	}
	if statement.Query != nil {
		err = replaceFile(path, run)
	} else if file, failure := os.Open(path); failure != nil {
		err = sqlerr.New(sqlerr.UndefinedFile, "could not read the data: %w", failure)
	} else {
		err = cmp.Or(run(file), file.Close())
	}
	if err == nil {
		s.confirmResult(tag)
	}
	return err
}

// impliedOptions writes out what the name of a COPY's file tells.
func impliedOptions(statement *ast.Copy) (options []string) {
	lacks := func(name string) bool {
		return !slices.ContainsFunc(statement.Options, func(o ast.CopyOption) bool { return o.Name == name })
	}
	base := filepath.Base(statement.Path.Text)
	if postgres := bind.PostgresCopyFormat(statement); lacks("format") && postgres == "" {
		options = append(options, "format = "+quoteText(string(format.OfFile(base))))
	} else if lacks("format") && postgres == format.CSV {
		options = append(options, "FORMAT csv")
	}
	if compression := format.CompressionOfFile(base); compression != "" && lacks("compression") && statement.Query != nil {
		options = append(options, "compression = "+quoteText(compression))
	}
	return options
}

// withOptions adds options to the text that follows the path of a COPY.
func withOptions(tail string, options []string) string {
	tokens := scanTokens(tail)
	if len(tokens) > 0 && tokens[0].name() == "with" {
		tail, tokens = tail[tokens[0].end():], scanTokens(tail[tokens[0].end():])
	}
	switch list := strings.Join(options, ", "); {
	case list == "":
		return tail
	case len(tokens) > 0 && tokens[0].text == "(":
		return "(" + list + ", " + tail[tokens[0].end():]
	case list == "FORMAT csv":
		return "CSV " + tail // it mixes with the options that are written without parentheses
	default:
		return "(" + list + ") " + tail
	}
}

// replaceFile has write fill a file, which takes the place of the one at path only if all goes well.
func replaceFile(path string, write func(*os.File) error) error {
	written := filepath.Join(filepath.Dir(path), "."+rand.Text())
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		written = path // a device, a pipe or a link stays what it is
	} else {
		defer os.Remove(written)
	}
	file, err := os.Create(written)
	if err != nil {
		return outputError(err)
	}
	if err := cmp.Or(write(file), outputError(file.Close())); err != nil || written == path {
		return err
	}
	return outputError(os.Rename(written, path))
}
