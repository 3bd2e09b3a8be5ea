package ruby

import (
	"context"
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// packMount is where Ruby sees the files of the pack.
const packMount = "/millrace"

// The exports of the makers' build that a boot uses.
const (
	allocateExport = "cabi_realloc"
	initExport     = "ruby-init: func(args: list<string>) -> ()"
	evalExport     = "rb-eval-string-protect: func(str: string) -> tuple<handle<rb-abi-value>, s32>"
)

var bootEnv = map[string]string{
	// A table function runs in a fiber.
	"RUBY_FIBER_VM_STACK_SIZE": "262144", "RUBY_FIBER_MACHINE_STACK_SIZE": "262144",
	// Every Float is an object here, so room for many spares most collections.
	"RUBY_GC_HEAP_0_INIT_SLOTS": "100000", "RUBY_GC_HEAP_1_INIT_SLOTS": "30000",
}

// booter calls exports until one fails.
type booter struct {
	box *sandbox.Instance
	err error
}

func (b *booter) call(ctx context.Context, name string, params ...uint64) (result uint64) {
	if b.err == nil {
		result, b.err = b.box.Func(name).Call(ctx, params...)
	}
	return uint64(uint32(result))
}

// place copies bytes to memory that Ruby then owns.
func (b *booter) place(ctx context.Context, content []byte) (address uint64) {
	if address = b.call(ctx, allocateExport, 0, 0, 4, uint64(len(content))); b.err == nil {
		copy(b.box.Memory()[address:], content)
	}
	return address
}

// boot starts Ruby and loads the glue.
func boot(ctx context.Context, box *sandbox.Instance) error {
	b := booter{box: box}
	args := []string{"ruby", "-EUTF-8", "--disable-gems", "--disable-did_you_mean", "--disable-error_highlight", "-e_=0"}
	var list []byte
	for _, arg := range args {
		list = binary.LittleEndian.AppendUint32(list, uint32(b.place(ctx, []byte(arg+"\x00"))))
		list = binary.LittleEndian.AppendUint32(list, uint32(len(arg)+1))
	}
	b.call(ctx, initExport, b.place(ctx, list), uint64(len(args)))
	b.call(ctx, defineExport)

	const script = "begin; load '" + packMount + "/lib/millrace/boot.rb'; rescue Exception; warn $!.full_message; raise; end\x00"
	outcome := b.call(ctx, evalExport, b.place(ctx, []byte(script)), uint64(len(script)))
	if b.err == nil && binary.LittleEndian.Uint32(box.Memory()[outcome+outcomeState:]) != 0 {
		return sqlerr.New(sqlerr.InternalError, "Ruby raised an exception")
	}
	return b.err
}
