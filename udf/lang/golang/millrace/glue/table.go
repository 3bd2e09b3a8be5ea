package glue

import (
	"reflect"
	"runtime"
	"unsafe"
)

type sheet struct {
	step, steps, column, suspended uint32
	ends, _                        uint32
	first                          addresses
}

// Table is a goroutine that runs the calls of a table function. It stops within
// a yield when the sheet is full, so a body needs only memory for the row at hand.
type Table struct {
	sheet   *sheet
	columns int
	// stopped gets a value when the goroutine has done what it can with a sheet.
	stopped chan struct{}
	// resume is not nil while a call is suspended, and is closed to wake it.
	resume    chan struct{}
	abandoned bool
}

// ServeTable sets the function that runs one call of a table function.
func ServeTable(columns int, call func(t *Table, f *Frame, row uint32)) {
	var t *Table
	serve = func(f *Frame) {
		s := (*sheet)(pointer(f.result.cells))
		if t != nil && t.resume != nil {
			t.abandoned = s.suspended == 0
			close(t.resume)
			t.resume = nil
		}
		if s.suspended == 0 {
			t = &Table{columns: columns, stopped: make(chan struct{}, 1)}
			go t.run(call)
		}
		t.sheet = s
		<-t.stopped
	}
}

func (t *Table) run(call func(t *Table, f *Frame, row uint32)) {
	t.takeSteps(call)
	t.stopped <- struct{}{}
}

func (t *Table) takeSteps(call func(t *Table, f *Frame, row uint32)) {
	defer contain()
	defer func() {
		if t.abandoned {
			_ = recover() // the current row is another call's
		}
	}()
	for frame.Row < frame.Rows && t.sheet.step < t.sheet.steps {
		call(t, frame, frame.Row)
		step := t.Step()
		*(*bool)(unsafe.Add(pointer(t.sheet.ends), step)) = true
		for i := range t.columns {
			t.Column(i).SetNull(step)
		}
		t.sheet.step++
		frame.Row++
	}
}

// Step returns the step that the next row belongs in.
func (t *Table) Step() uint32 {
	if t.resume != nil || t.abandoned || failed {
		t.wait()
	}
	return t.sheet.step
}

// wait returns when there is room for a step. It ends a call that is no longer wanted, in a way that a body cannot recover from.
func (t *Table) wait() {
	for t.resume != nil {
		<-t.resume
	}
	if t.abandoned {
		runtime.Goexit()
	}
	if failed {
		leave()
	}
}

// Column returns column i, and makes it the one that the host takes a result for.
func (t *Table) Column(i int) Column {
	t.sheet.column = uint32(i)
	return t.sheet.first.column(i)
}

// Yield ends the step whose columns have been set. It returns what a yield function does.
func (t *Table) Yield() bool {
	if t.sheet.step++; t.sheet.step >= t.sheet.steps {
		t.resume = make(chan struct{})
		t.stopped <- struct{}{}
		t.wait()
	}
	return true
}

// Rows gives values of type T as whole rows: T is the type of the one column, or a struct with a field for each.
type Rows[T any] struct {
	value   T
	columns []member
	// indirect says that T points to the struct.
	indirect bool
}

// NewRows matches T with the columns, which are the fields of row.
func NewRows[T any](row *Type) *Rows[T] {
	r, t := &Rows[T]{}, reflect.TypeFor[T]()
	b := binder{}
	if len(row.Fields) == 1 {
		whole, mismatch := b.bind(t, row.Fields[0].Type)
		if mismatch == "" {
			r.columns = []member{{codec: whole}}
			return r
		}
		if indirect(t).Kind() != reflect.Struct {
			hostMismatch("a row: " + mismatch)
		}
	}
	var mismatch string
	r.indirect = t.Kind() == reflect.Pointer
	if r.columns, mismatch = b.members(indirect(t), row); mismatch != "" {
		hostMismatch("a row: " + mismatch)
	}
	return r
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// Set gives the columns of a step. A nil pointer is a row of NULLs.
func (r *Rows[T]) Set(t *Table, step uint32, value T) {
	r.value = value
	p := unsafe.Pointer(&r.value)
	if r.indirect {
		p = *(*unsafe.Pointer)(p)
	}
	for i, m := range r.columns {
		if p == nil {
			t.Column(i).SetNull(step)
		} else {
			m.give(t.Column(i), step, unsafe.Add(p, m.offset))
		}
	}
}
