package python

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
)

// systemPython is the distribution's own, and so of the series that its source package has.
const systemPython = "/usr/bin/python3"

// checkTools names all the Debian packages that are missing.
func (b *builder) checkTools(ctx context.Context, tarball string) error {
	onPath := func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}
	exists := func(name string) bool {
		_, err := os.Stat(name)
		return err == nil && filepath.IsAbs(name)
	}
	clangFinds := func(question string) bool {
		answer, err := b.run(ctx, ".", "clang", target, question)
		return err == nil && exists(answer)
	}
	if !onPath("apt-get") {
		return sqlerr.New(sqlerr.FeatureNotSupported, "building the Python pack needs the source packages of Debian").
			WithHint("Build it on Debian, as in a container, and then run here: millrace runtime install python --from python.pack")
	}
	var missing []string
	for name, found := range map[string]bool{
		"clang":                  onPath("clang"),
		"lld":                    onPath("wasm-ld") || clangFinds("-print-prog-name=wasm-ld"),
		"llvm":                   onPath("llvm-ar"),
		"wasi-libc":              clangFinds("-print-file-name=libwasi-emulated-signal.a"),
		"libclang-rt-dev-wasm32": clangFinds("-print-libgcc-file-name"),
		"make":                   onPath("make"),
		"dpkg-dev":               onPath("dpkg-source"),
		"python3":                tarball != "" || exists(systemPython),
		"tzdata":                 exists(filepath.Join(zoneDir, "Europe")),
	} {
		if !found {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	return sqlerr.New(sqlerr.UndefinedFile, "building the Python pack needs packages that are not installed: %s", strings.Join(missing, ", ")).
		WithHint("Run: sudo apt-get update && sudo apt-get install -y %s", strings.Join(missing, " "))
}

// fetch unpacks the sources of CPython and its libraries.
func (b *builder) fetch(ctx context.Context, tarball string) error {
	var packages [][2]string // each one's name and directory
	for _, library := range libraries {
		packages = append(packages, [2]string{library.name, library.name})
	}
	if tarball == "" {
		name, err := b.run(ctx, ".", systemPython, "-I", "-c", "import sys; print('python%d.%d' % sys.version_info[:2])")
		if err != nil {
			return err
		}
		packages = append(packages, [2]string{name, cpythonDir})
	} else if err := b.unpackTarball(ctx, tarball); err != nil {
		return err
	}
	b.say("Reading the list of source packages")
	if err := b.writeAptConfig(ctx); err != nil {
		return err
	}
	// A repository without sources does no harm, so long as another has these.
	_, updateErr := b.apt(ctx, "update")
	for _, p := range packages {
		if err := b.fetchPackage(ctx, p[0], p[1]); err != nil {
			return errors.Join(err, updateErr)
		}
	}
	return nil
}

func (b *builder) unpackTarball(ctx context.Context, name string) error {
	content, err := os.ReadFile(name)
	if err != nil {
		return sqlerr.New(sqlerr.IOError, "could not read the source: %w", err)
	}
	b.say("Unpacking %s, whose SHA-256 is %s", name, artifact.Digest(content))
	if name, err = filepath.Abs(name); err == nil {
		_, err = b.run(ctx, cpythonDir, "tar", "--extract", "--no-same-owner", "--strip-components=1", "--file", name)
	}
	return err
}

func (b *builder) fetchPackage(ctx context.Context, name, dir string) error {
	if _, err := b.apt(ctx, "source", "--download-only", "--only-source", name); err != nil {
		return err
	}
	found, err := filepath.Glob(b.path(aptDir, name+"_*.dsc"))
	if err != nil || len(found) != 1 {
		return sqlerr.New(sqlerr.UndefinedFile, "apt-get did not download the source of %s", name)
	}
	b.say("Downloaded %s, and verified its checksums against the signed list", strings.TrimSuffix(filepath.Base(found[0]), ".dsc"))
	_, err = b.run(ctx, ".", "dpkg-source", "--no-copy", "--extract", found[0], dir)
	return err
}

const aptDir = "apt"

// apt runs apt-get on lists of its own, so it needs no root and changes nothing on the machine.
// It has the user's environment, which may name a proxy.
func (b *builder) apt(ctx context.Context, args ...string) (string, error) {
	return b.runWith(ctx, os.Environ(), aptDir, slices.Concat([]string{"apt-get", "-q", "-c", b.path(aptDir, "apt.conf")}, args)...)
}

var (
	// mainEntry matches what indextargets says of a distribution's main component, and has the file that lists it.
	mainEntry = regexp.MustCompile(`(?m)^main (/.+):\d+$`)
	// binaryType matches the type of an entry in either format of sources.list.
	binaryType = regexp.MustCompile(`(?mi)^([ \t]*|Types:.*?)\bdeb([ \t]|$)`)
)

// writeAptConfig lists the sources of the repositories that this machine takes its binaries from.
func (b *builder) writeAptConfig(ctx context.Context) error {
	entries, err := b.runWith(ctx, os.Environ(), filepath.Join(aptDir, "lists"),
		"apt-get", "indextargets", "--no-release-info", "--format", "$(COMPONENT) $(SOURCESENTRY)")
	if err != nil {
		return err
	}
	for _, entry := range mainEntry.FindAllStringSubmatch(entries, -1) {
		list, err := os.ReadFile(entry[1])
		if err == nil {
			err = os.WriteFile(b.path(aptDir, filepath.Base(entry[1])), binaryType.ReplaceAll(list, []byte("${1}deb-src$2")), 0o600)
		}
		if err != nil {
			return err
		}
	}
	// The machine's hooks look after the machine's lists.
	config := fmt.Sprintf(`Dir::Etc::SourceList "/dev/null";
Dir::Etc::SourceParts "%[1]s";
Dir::Cache "%[1]s";
Dir::State::Lists "%[1]s/lists";
#clear APT::Update;
`, b.path(aptDir))
	return os.WriteFile(b.path(aptDir, "apt.conf"), []byte(config), 0o600)
}
