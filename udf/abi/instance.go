package abi

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/grant"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// maxMessageBytes is how much of a guest's error message is kept.
const maxMessageBytes = 2048

// Import is a host function of one language. See sandbox.HostFunc for stack and the error.
type Import func(in *Instance, stack []uint64) error

// Config describes a function and the module that runs it.
type Config struct {
	Module     *sandbox.Module
	Definition *guest.Definition
	Host       guest.Host
	// Imports are the module's imports, apart from this package's own and WASI.
	Imports map[sandbox.ImportName]Import
	// Mounts and Env are the language's own: its library, and its interpreter's settings.
	Mounts map[string]fs.FS
	Env    map[string]string
	// OpaqueNested passes nested arguments in the engine's own encoding, to a module that only hands them to built-ins.
	// Such a module is the engine's own, so it may also give bytes in a result's cell, where they are not checked.
	OpaqueNested bool
	// Start readies each fresh sandbox instance. If it is nil, the module's exports are used.
	Start func(ctx context.Context, box *sandbox.Instance) (Entry, error)
}

// Instance implements guest.Instance. It replaces its sandbox instance after a trap.
type Instance struct {
	config  Config
	imports map[sandbox.ImportName]sandbox.HostFunc
	box     *sandbox.Instance // nil from a trap until the next call
	entry   Entry
	access  *grant.Access // opened and closed with box
	reply   []byte

	// The state of the current call.
	args    []column
	frame   frame // has no rows except while the guest runs
	results results
	failure error
	table   table
}

// OwnImports returns those that every module may use.
func OwnImports() map[sandbox.ImportName]Import {
	return map[sandbox.ImportName]Import{
		{Module: ImportModule, Name: ResultImport}:   importResult,
		{Module: ImportModule, Name: FailImport}:     importFail,
		{Module: ImportModule, Name: SecretImport}:   Asking(answerSecret),
		{Module: ImportModule, Name: ReadFileImport}: Asking(answerReadFile),
		{Module: ImportModule, Name: HTTPImport}:     Asking(answerHTTP),
		{Module: ImportModule, Name: ReplyImport}:    importReply,
	}
}

// NewInstance starts an instance. The caller closes it.
func NewInstance(ctx context.Context, config Config) (*Instance, error) {
	if config.Start == nil {
		config.Start = StartExports
	}
	imports := OwnImports()
	maps.Copy(imports, config.Imports)
	in := &Instance{config: config, imports: map[sandbox.ImportName]sandbox.HostFunc{}}
	for name, function := range imports {
		in.imports[name] = func(box *sandbox.Instance, stack []uint64) error {
			in.box = box // a start function can call the host before Instantiate has returned
			return function(in, stack)
		}
	}
	if err := in.start(ctx); err != nil {
		return nil, err
	}
	return in, nil
}

func (in *Instance) start(ctx context.Context) (err error) {
	if in.access, err = in.config.Definition.Grants.Open(); err != nil {
		return err
	}
	// What the language needs to run comes before what is granted.
	mounts, env := in.access.Mounts(), map[string]string{}
	maps.Copy(mounts, in.config.Mounts)
	maps.Copy(env, in.access.Secrets)
	maps.Copy(env, in.config.Env)
	limits := in.config.Definition.Limits
	in.box, err = in.config.Module.Instantiate(ctx, sandbox.Config{
		MemoryBytes: limits.MemoryBytes, Timeout: limits.Timeout, Log: in.config.Host.Log, Imports: in.imports,
		Mounts: mounts, Env: env,
	})
	if err == nil {
		in.entry, err = in.config.Start(ctx, in.box)
	}
	if err != nil {
		in.discard()
	}
	return err
}

// Call implements guest.Instance. Arguments may also be constants.
func (in *Instance) Call(ctx context.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	return in.call(ctx, in.config.Definition.Result, args, n)
}

func (in *Instance) call(ctx context.Context, result types.Type, args []*vector.Vector, n int) (*vector.Vector, error) {
	in.setArguments(args)
	in.results = results{typ: result, capacity: n, isTrusted: in.config.OpaqueNested}
	var err error
	for err == nil && in.results.rows < n {
		err = in.callFrame(ctx, nextFrame(in.args, in.results.rows, n))
	}
	finished := in.results.finish()
	in.results = results{}
	clear(in.args)
	switch {
	case err == nil:
		return finished, nil
	case ctx.Err() != nil:
		return nil, sqlerr.From(ctx.Err())
	}
	// A guest that fails after its last result has failed on that row.
	row := min(finished.Len(), n-1)
	if row < finished.Len() {
		finished = finished.Take(vector.Range(0, row))
	}
	return finished, &vector.RowError{Row: row, Err: asFailure(err)}
}

func (in *Instance) setArguments(args []*vector.Vector) {
	in.args = in.args[:0]
	for _, arg := range args {
		in.args = append(in.args, newColumn(arg, in.config.OpaqueNested))
	}
}

func asFailure(err error) *guest.Failure {
	if failure, ok := err.(*guest.Failure); ok { //nolint:errorlint // one that is wrapped is a callee's, with the callee's line
		return failure
	}
	return &guest.Failure{Err: sqlerr.From(err)}
}

// callFrame runs the rows of f, and collects the results of those that finish.
func (in *Instance) callFrame(ctx context.Context, f frame) error {
	if err := in.place(ctx, &f, in.results.typ, 0); err != nil {
		return err
	}
	in.frame, in.failure = f, nil
	in.box.WatchProgress(f.address+FrameRow, uint32(f.rows))
	err := in.entry.Call(ctx, f.address)
	in.box.WatchProgress(0, 0)
	in.frame = frame{}

	row := in.publishedRow(f)
	if err == nil && (row > f.rows || row < f.rows && in.failure == nil) {
		err = violation("it returned at row %d of %d", row, f.rows)
	}
	if err != nil {
		defer in.discard()
	} else {
		err = in.failure
	}
	if row > f.rows {
		return err
	}
	if err != nil && in.results.rows > f.from+row {
		// The failing row had already handed over a result.
		in.results.rows = f.from + row
		in.results.builder.Truncate(in.results.rows)
	}
	if invalid := in.results.collect(in.box, &f, row); invalid != nil {
		return invalid
	}
	return err
}

// place reserves guest memory for f and for spare bytes after it, and writes f there. It replaces an instance that has trapped.
func (in *Instance) place(ctx context.Context, f *frame, result types.Type, spare int) (err error) {
	if in.box == nil {
		if err := in.start(ctx); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil {
			in.discard()
		}
	}()
	size := f.size(in.args, result) + spare
	if size > math.MaxInt32 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the arguments exceed 2 GB")
	}
	if f.address, err = in.entry.Reserve(ctx, uint32(size)); err != nil {
		return err
	}
	space, err := in.box.Read(f.address, uint32(size))
	if err == nil {
		f.write(space, in.args, result)
	}
	return err
}

func (in *Instance) publishedRow(f frame) int {
	return int(le.Uint32(in.box.Memory()[f.address+FrameRow:]))
}

// Row returns the place of the current row among those of the call. It is for Imports.
func (in *Instance) Row() int { return in.frame.from + in.publishedRow(in.frame) }

// Sandbox returns the running instance, for an Import to reach its memory.
func (in *Instance) Sandbox() *sandbox.Instance { return in.box }

// SetResult copies d, which must be a valid value or NULL, as the current row's result. It is for Imports.
func (in *Instance) SetResult(d types.Datum) error {
	f, results := in.target()
	if f.rows == 0 {
		return violation("it gave a result outside a call")
	}
	row := in.publishedRow(*f)
	if row >= f.rows || f.from+row < results.rows {
		return violation("it gave a result out of turn, for row %d", row)
	}
	if err := results.collect(in.box, f, row); err != nil {
		return err
	}
	in.table.count(in.box.Memory(), row, len(d.Bytes))
	return results.add(d)
}

// ResultType returns the type of the value that the guest is giving. It is for Imports.
func (in *Instance) ResultType() types.Type {
	if f, results := in.target(); f.rows > 0 {
		return results.typ
	}
	return in.config.Definition.Result
}

// SetResultText does the work of the result import, and returns what that does.
func (in *Instance) SetResultText(value []byte) (failed uint64) {
	d, err := parseResult(in.ResultType(), value, in.config.Host.Env.Zone)
	if err == nil {
		err = in.SetResult(d)
	}
	if err != nil {
		in.Fail(err)
		return 1
	}
	return 0
}

// Fail fails the current row without a trap, unless it has failed already. The
// guest must then return. To name a line of the body, pass a *guest.Failure.
func (in *Instance) Fail(err error) {
	if in.failure == nil {
		in.failure = err
	}
}

// Message returns a guest's bytes as text that is fit for an error.
func Message(raw []byte) string {
	text := strings.ToValidUTF8(string(raw[:min(len(raw), maxMessageBytes)]), "\uFFFD")
	return strings.ReplaceAll(text, "\x00", "\uFFFD")
}

func importResult(in *Instance, stack []uint64) error {
	value, err := in.box.Read(uint32(stack[0]), uint32(stack[1]))
	if err == nil {
		stack[0] = in.SetResultText(value)
	}
	return err
}

func importFail(in *Instance, stack []uint64) error {
	raw, err := in.box.Read(uint32(stack[0]), uint32(stack[1]))
	if err == nil {
		in.Fail(&guest.Failure{Err: sqlerr.New(sqlerr.ExternalRoutineException, "%s", Message(raw)), Line: int(int32(stack[2]))})
	}
	return err
}

// MemoryBytes implements guest.Instance.
func (in *Instance) MemoryBytes() uint64 {
	if in.box == nil {
		return 0
	}
	return uint64(len(in.box.Memory()))
}

// discard drops an instance that has failed, whose error is the one to report.
func (in *Instance) discard() { _ = in.Close() }

// Close implements guest.Instance.
func (in *Instance) Close() (err error) {
	if in.box != nil {
		err = in.box.Close()
	}
	if in.access != nil {
		err = errors.Join(err, in.access.Close())
	}
	in.box, in.entry, in.access, in.reply = nil, nil, nil, nil
	return err
}
