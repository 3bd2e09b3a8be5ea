package abi

import (
	"context"
	"math"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// In a frame of one row, each column has a slot: its null flag, and then its cell.
const (
	slotCell  = 8
	slotBytes = slotCell + 16
)

// RowCaller implements guest.RowInstance, without the columns that Call takes and gives.
// Its instance has OpaqueNested, and is called in no other way.
type RowCaller struct {
	in *Instance
	// The guest has reserved size bytes at address, if box is still its sandbox instance.
	box           *sandbox.Instance
	address, size uint32
	frame         []byte
}

// NewRowCaller returns a caller of in.
func NewRowCaller(in *Instance) *RowCaller { return &RowCaller{in: in} }

// CallRow implements guest.RowInstance.
func (r *RowCaller) CallRow(ctx context.Context, args []types.Datum) (types.Datum, error) {
	result, err := r.call(ctx, args)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return types.Null, sqlerr.From(ctx.Err())
	}
	return types.Null, asFailure(err)
}

func (r *RowCaller) call(ctx context.Context, args []types.Datum) (types.Datum, error) {
	in, t := r.in, r.in.config.Definition.Result
	r.encode(args)
	if err := r.place(ctx); err != nil {
		in.discard()
		return types.Null, err
	}
	result := r.address + FrameArgNulls(len(args))
	in.frame, in.failure = frame{rows: 1, address: r.address, resultNulls: result, resultAt: result + slotCell}, nil
	in.results = results{typ: t, capacity: 1}
	err := in.entry.Call(ctx, r.address)
	in.frame = frame{}
	switch {
	case err != nil:
		in.discard()
		return types.Null, err
	case in.failure != nil:
		return types.Null, in.failure
	case in.results.rows > 0:
		return in.results.finish().Datum(0), nil
	case in.box.Memory()[result] != 0:
		return types.Null, nil
	}
	return ReadCell(in.box, t, result+slotCell)
}

// encode writes a frame whose addresses are offsets from its own.
func (r *RowCaller) encode(args []types.Datum) {
	slots := int(FrameArgNulls(len(args)))
	r.frame = append(r.frame[:0], make([]byte, slots+(1+len(args))*slotBytes)...)
	f := r.frame
	le.PutUint32(f[FrameRows:], 1)
	for i, d := range args {
		at := slots + (1+i)*slotBytes
		if d.Null {
			f[at] = 1
			continue
		}
		start, cell := len(f), at+slotCell
		switch layout := r.in.config.Definition.Args[i].Type.Layout(); {
		case layout == types.LayoutBytes:
			f = append(f, d.Bytes...)
			d.Lo, d.Hi = uint64(start)|uint64(len(d.Bytes))<<32, 0
		case layout == types.LayoutNumeric && !fitsCell(d.Numeric()):
			f = d.Numeric().Append(f)
			d.Lo, d.Hi = uint64(start), uint64(len(f)-start)<<32
		case layout == types.LayoutInterval:
			d.Lo, d.Hi = d.Hi, d.Lo
		case layout == types.LayoutFloat32:
			d.Lo = uint64(math.Float32bits(float32(d.Float())))
		}
		le.PutUint64(f[cell:], d.Lo)
		le.PutUint64(f[cell+8:], d.Hi)
	}
	r.frame = f
}

// place copies the frame into the guest, which it replaces after a trap, and makes its addresses absolute.
func (r *RowCaller) place(ctx context.Context) (err error) {
	in, args := r.in, r.in.config.Definition.Args
	if in.box == nil {
		if err := in.start(ctx); err != nil {
			return err
		}
	}
	if size := uint32(padded(len(r.frame))); r.box != in.box || size > r.size {
		if r.address, err = in.entry.Reserve(ctx, size); err != nil {
			return err
		}
		r.box, r.size = in.box, size
	}
	space, err := in.box.Read(r.address, r.size)
	if err != nil {
		return err
	}
	copy(space, r.frame)
	for i := -1; i < len(args); i++ { // the result comes just before the arguments
		at := FrameArgNulls(len(args)) + uint32(1+i)*slotBytes
		le.PutUint32(space[FrameArgNulls(i):], r.address+at)
		le.PutUint32(space[FrameArgCells(i):], r.address+at+slotCell)
		if i < 0 {
			continue
		}
		cell, layout := space[at+slotCell:], args[i].Type.Layout()
		if layout == types.LayoutBytes || layout == types.LayoutNumeric && le.Uint32(cell[NumericLength:]) > 0 {
			le.PutUint32(cell, r.address+le.Uint32(cell))
		}
	}
	return nil
}
