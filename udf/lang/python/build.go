package python

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/pack"
)

const target = "--target=wasm32-wasi"

// The directories of a build.
const (
	cpythonDir = "cpython"
	ownDir     = "millrace"
	objectsDir = "objects"
	packDir    = "pack"
)

var (
	compilerFlags = []string{"-O2", "-DNDEBUG", "-fwrapv", "-msign-ext", "-mnontrapping-fptoint"}
	versionLine   = regexp.MustCompile(`#define PY_VERSION\s+"((3\.\d+)[^"]*)"`)
)

// libraries are the source packages that CPython's modules need, each with the C files that matter.
var libraries = []struct{ name, files string }{
	{"zlib", "adler32 crc32 deflate inffast inflate inftrees trees zutil"},
	{"bzip2", "blocksort bzlib compress crctable decompress huffman randtable"},
}

// builder makes a pack in dir.
type builder struct {
	dir      string
	progress io.Writer
	// version is CPython's, such as 3.11.2, and series is its first two numbers.
	version, series string
	// python is this machine's interpreter of that series, which cross-compiling runs.
	python string
}

// BuildPack implements guest.PackBuilder. source is a tarball of CPython.
func (l *Language) BuildPack(ctx context.Context, scratch, source string, progress io.Writer) ([]byte, error) {
	dir, err := filepath.Abs(scratch)
	if err != nil {
		return nil, err
	}
	b := &builder{dir: dir, progress: progress}
	if err := b.checkTools(ctx, source); err != nil {
		return nil, err
	}
	if err := b.fetch(ctx, source); err != nil {
		return nil, err
	}
	if err := b.identify(ctx); err != nil {
		return nil, err
	}
	if err := os.CopyFS(b.path(ownDir), sources); err != nil {
		return nil, err
	}
	// Configuring uses one core, so the library is compiled meanwhile.
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.compileInterpreter(groupCtx) })
	group.Go(func() error { return b.compileLibrary(groupCtx) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	files, err := b.link(ctx)
	if err != nil {
		return nil, err
	}
	return l.Build(b.version, files)
}

func (b *builder) path(parts ...string) string { return filepath.Join(b.dir, filepath.Join(parts...)) }

func (b *builder) say(format string, args ...any) { fmt.Fprintf(b.progress, format+"\n", args...) }

// shownLines is how much of a failing command's output its error has.
const shownLines = 20

// run runs a command in a directory of the build, away from the user's settings for other builds.
func (b *builder) run(ctx context.Context, dir string, command ...string) (string, error) {
	return b.runWith(ctx, []string{"PATH=" + os.Getenv("PATH"), "PYTHONHASHSEED=0", "TMPDIR=" + b.dir}, dir, command...)
}

func (b *builder) runWith(ctx context.Context, env []string, dir string, command ...string) (string, error) {
	if err := os.MkdirAll(b.path(dir), 0o755); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = b.path(dir), slices.Concat(env, []string{"LC_ALL=C"})
	output, err := cmd.CombinedOutput()
	text := strings.TrimSpace(string(output))
	if ctx.Err() != nil {
		return "", sqlerr.From(ctx.Err())
	}
	if err != nil {
		lines := strings.Split(text, "\n")
		return "", sqlerr.New(sqlerr.ExternalRoutineException, "%s failed: %w\n%s",
			filepath.Base(command[0]), err, strings.Join(lines[max(len(lines)-shownLines, 0):], "\n"))
	}
	return text, nil
}

// identify reads the version of the source, and finds the interpreter that goes with it.
func (b *builder) identify(ctx context.Context) error {
	header, _ := os.ReadFile(b.path(cpythonDir, "Include", "patchlevel.h")) // a missing one has no version either
	match := versionLine.FindStringSubmatch(string(header))
	if match == nil || b.siteFile() == "" {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the source is not that of CPython 3.11 or later")
	}
	b.version, b.series = match[1], match[2]
	name := "python" + b.series
	for _, candidate := range []string{filepath.Join(filepath.Dir(systemPython), name), name} {
		var err error
		if b.python, err = b.run(ctx, ".", candidate, "-I", "-c", "import sys; print(sys.executable)"); err == nil {
			return nil
		}
	}
	return sqlerr.New(sqlerr.UndefinedFile, "building CPython %s needs %s on PATH", b.version, name).
		WithHint("Install it, or give the source of a version that this machine has.")
}

// siteFile returns CPython's own answers to the questions that configure cannot try out for WASI.
func (b *builder) siteFile() string {
	for _, dir := range []string{"Tools/wasm", "Tools/wasm/wasi"} {
		name := b.path(cpythonDir, dir, "config.site-wasm32-wasi")
		if _, err := os.Stat(name); err == nil {
			return name
		}
	}
	return ""
}

// archives asks CPython's makefile for its own library, and for those that it bundles.
func (b *builder) archives(ctx context.Context) ([]string, error) {
	names, err := b.run(ctx, objectsDir, "make", "-s", "--eval=archives: ; @echo $(LIBRARY) $(filter %.a,$(MODLIBS))", "archives")
	return strings.Fields(names), err
}

func (b *builder) compileInterpreter(ctx context.Context) error {
	b.say("Configuring CPython %s for WASI", b.version)
	machine, err := b.run(ctx, ".", "sh", filepath.Join(cpythonDir, "config.guess"))
	if err != nil {
		return err
	}
	// Paths are relative, which keeps that of the scratch directory out of the pack.
	_, err = b.run(ctx, objectsDir, "env", "CONFIG_SITE="+b.siteFile(), "sh", "../"+cpythonDir+"/configure",
		"--host=wasm32-unknown-wasi", "--build="+machine, "--with-build-python="+b.python, "--prefix="+packMount,
		"--with-pymalloc", "--disable-test-modules", "--disable-ipv6", "--without-ensurepip", "--with-pkg-config=no",
		"CC=clang "+target, "AR=llvm-ar", "OPT="+strings.Join(compilerFlags, " "),
		// The libraries are compiled only when linking, so configure is told that they are there.
		"ZLIB_CFLAGS=-I../zlib", "ZLIB_LIBS=-lm", "BZIP2_CFLAGS=-I../bzip2", "BZIP2_LIBS=-lm",
		// CPython 3.13 needs a size from pthread.h, which an older wasi-libc lacks.
		"CPPFLAGS=-DSIZEOF_PTHREAD_T=4", "CFLAGS=-w",
		// The sandbox sleeps for a time, and not until one.
		"ac_cv_func_clock_nanosleep=no", "ac_cv_lib_rt_clock_nanosleep=no")
	if err != nil {
		return err
	}
	archives, err := b.archives(ctx)
	if err != nil {
		return err
	}
	b.say("Compiling CPython on %d cores", runtime.GOMAXPROCS(0))
	_, err = b.run(ctx, objectsDir, slices.Concat([]string{"make", "-s", fmt.Sprint("-j", runtime.GOMAXPROCS(0))}, archives)...)
	return err
}

// link makes the interpreter, and returns it with the pack's other files.
func (b *builder) link(ctx context.Context) (map[string][]byte, error) {
	b.say("Linking the interpreter with its libraries and the driver")
	command := slices.Concat([]string{"clang", target, "-mexec-model=reactor"}, compilerFlags, []string{
		"-I.", "-I../" + cpythonDir + "/Include", `-DPREFIX="` + packMount + `"`, "-o", b.path(packDir, pack.InterpreterFile),
		"-Wl,--strip-all,--wrap=sbrk,--wrap=strerror",
	})
	drivers, err := fs.Glob(sources, "driver/*.c")
	if err != nil {
		return nil, err
	}
	for _, name := range drivers {
		command = append(command, filepath.Join("..", ownDir, name))
	}
	for _, library := range libraries {
		for name := range strings.FieldsSeq(library.files) {
			command = append(command, filepath.Join("..", library.name, name+".c"))
		}
	}
	archives, err := b.archives(ctx)
	if err != nil {
		return nil, err
	}
	command = slices.Concat(command, archives, []string{"-lwasi-emulated-signal", "-lwasi-emulated-getpid", "-lwasi-emulated-process-clocks"})
	if _, err := b.run(ctx, objectsDir, command...); err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	if err := collect(files, "", b.path(packDir), func(name string) bool { return filepath.Ext(name) != ".py" }); err != nil {
		return nil, err
	}
	if err := b.addLicences(files); err != nil {
		return nil, err
	}
	return files, collect(files, "zoneinfo", zoneDir, isZone)
}

// addLicences gives the pack CPython's licence, and a notice with those of what CPython includes and is linked with.
func (b *builder) addLicences(files map[string][]byte) (err error) {
	notices := []string{b.path(cpythonDir, "Doc", "license.rst")}
	for _, library := range libraries {
		notices = append(notices, b.path(library.name, "debian", "copyright"))
	}
	for _, name := range notices {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		files["NOTICE"] = slices.Concat(files["NOTICE"], text, []byte("\n"))
	}
	files["LICENSE"], err = os.ReadFile(b.path(cpythonDir, "LICENSE"))
	return err
}
