package millrace_test

import (
	"go/parser"
	"go/token"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

const module = "github.com/millrace-sql/millrace"

// imports returns what the source of each package imports, tests aside.
func imports(t *testing.T) map[string][]string {
	files, err := doublestar.Glob(os.DirFS("."), "**/*.go")
	if err != nil {
		t.Fatal(err)
	}
	byPackage := map[string][]string{}
	for _, name := range files {
		if strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testdata/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			byPackage[path.Dir(name)] = append(byPackage[path.Dir(name)], imported)
		}
	}
	return byPackage
}

func TestImportsPointDown(t *testing.T) {
	layers := []string{"cmd", ".", "exec", "planner", "udf", "storage", "sql"}
	layerOf := func(dir string) string { return strings.Split(path.Clean("./"+dir), "/")[0] }
	for dir, list := range imports(t) {
		from := layerOf(dir)
		if !slices.Contains(layers, from) {
			t.Errorf("%s is in no layer", dir)
		}
		for _, imported := range list {
			own, ok := strings.CutPrefix(imported, module)
			if to := layerOf(own); ok && (slices.Index(layers, to) < slices.Index(layers, from) || from == "planner" && to == "udf") {
				t.Errorf("%s imports %s", dir, imported)
			}
		}
	}
}

func TestOnePackageKnowsEachLargeLibrary(t *testing.T) {
	all := imports(t)
	for _, library := range []string{"github.com/pingcap/tidb", "github.com/tetratelabs/wazero", "github.com/cockroachdb/pebble"} {
		var users []string
		for dir, list := range all {
			if slices.ContainsFunc(list, func(imported string) bool { return strings.HasPrefix(imported, library) }) {
				users = append(users, dir)
			}
		}
		if len(users) != 1 {
			t.Errorf("%s is imported by %v", library, users)
		}
	}
}

// A program that embeds the driver may serve the default mux to anyone.
func TestDriverServesNoProfiles(t *testing.T) {
	if _, pattern := http.DefaultServeMux.Handler(&http.Request{Method: http.MethodGet, URL: &url.URL{Path: "/debug/pprof/heap"}}); pattern != "" {
		t.Errorf("the default mux has %s", pattern)
	}
}
