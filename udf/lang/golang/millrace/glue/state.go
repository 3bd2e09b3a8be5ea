package glue

import (
	"cmp"
	"encoding/binary"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// A state is saved as regions: the root, the elements of a slice, the target of a pointer, and so on.
// Each is written once, in the order in which they are found. A pointer is written after all of them, as a
// region and an offset. So what is shared stays shared, a pointer may lead into the middle of
// another value, as in a strings.Builder or a list.List, and a long chain needs no deep recursion.

// region is count values in a row.
type region struct {
	*shape
	first unsafe.Pointer
	count int
}

func (r region) start() uintptr { return uintptr(r.first) }

func (r region) end() uintptr { return r.start() + uintptr(r.count)*r.size }

// The forms of a pointer, a map or an interface.
const (
	formNil = iota
	formNew
	formLocal // time.Local, which package time knows by its address
	formSeen  // and up: the number of a map that has been written
)

// walker visits the parts of a state, in the same order to write them as to read them.
type walker struct {
	data    []byte
	reading bool
	regions []region
	// pointers are the places that hold one, each with the pointer's type.
	pointers []region
	maps     []unsafe.Pointer
	mapIndex map[unsafe.Pointer]int
	// commits put what has been read into maps and interfaces, which copy it, once its pointers are set.
	commits []func()
}

func refuseState() { refuse(codeUnsavable, "the saved state is not one of this aggregate's") }

// number writes n, or reads and returns one.
func (w *walker) number(n int) int {
	if !w.reading {
		w.data = binary.AppendUvarint(w.data, uint64(n))
		return n
	}
	value, size := binary.Uvarint(w.data)
	w.data = w.data[size:]
	return int(value)
}

func (w *walker) bytes(b []byte) {
	if w.reading {
		w.data = w.data[copy(b, w.data):]
	} else {
		w.data = append(w.data, b...)
	}
}

func (w *walker) region(r region) {
	w.regions = append(w.regions, r)
	w.values(r)
}

func (w *walker) values(r region) {
	if r.flat {
		w.bytes(bytesAt(r.first, uintptr(r.count)*r.size))
		return
	}
	for i := range uintptr(r.count) {
		w.value(r.shape, unsafe.Add(r.first, i*r.size))
	}
}

func (w *walker) value(s *shape, p unsafe.Pointer) {
	switch s.kind {
	case reflect.String:
		if length := w.number(len(*(*string)(p))); w.reading {
			*(*string)(p), w.data = string(w.data[:length]), w.data[length:]
		} else {
			w.data = append(w.data, *(*string)(p)...)
		}
	case reflect.Struct:
		if !w.reading && s.Type == reflect.TypeFor[time.Time]() {
			*(*time.Time)(p) = (*time.Time)(p).Round(0) // the monotonic clock is the instance's own
		}
		for _, field := range s.parts {
			w.values(region{field.shape, unsafe.Add(p, field.offset), 1})
		}
	case reflect.Array:
		w.values(region{s.parts[0].shape, p, s.Len()})
	case reflect.Slice:
		w.slice(s, p)
	case reflect.Pointer:
		w.pointers = append(w.pointers, region{s, p, 1})
	case reflect.Map:
		w.mapping(s, p)
	case reflect.Interface:
		w.boxed(s, p)
	default:
		if !isNil(p) {
			refuse(codeUnsavable, "the state holds a value of the Go type "+s.String()+", which cannot be saved")
		}
	}
}

func (w *walker) slice(s *shape, p unsafe.Pointer) {
	header, form := (*sliceHeader)(p), formNil
	if !isNil(p) {
		form = formNew + header.length
	}
	if form = w.number(form); form == formNil {
		return
	}
	if w.reading {
		makeSlice(s.Type, p, form-formNew)
	}
	w.region(region{s.parts[0].shape, header.first, header.length})
}

func (w *walker) mapping(s *shape, p unsafe.Pointer) {
	identity, form := (*unsafe.Pointer)(p), formNil
	if index, seen := w.mapIndex[*identity]; seen {
		form = formSeen + index
	} else if !isNil(p) {
		form = formNew
	}
	if form = w.number(form); form != formNew {
		if form != formNil {
			*identity = w.maps[form-formSeen]
		}
		return
	}
	m := reflect.NewAt(s.Type, p).Elem()
	count := w.number(m.Len())
	keys, values := s.parts[0].make(count), s.parts[1].make(count)
	if w.reading {
		m.Set(reflect.MakeMapWithSize(s.Type, count))
	} else {
		if w.mapIndex == nil {
			w.mapIndex = map[unsafe.Pointer]int{}
		}
		w.mapIndex[*identity] = len(w.maps)
		for i, entry := 0, m.MapRange(); entry.Next(); i++ {
			keys.at(i).SetIterKey(entry)
			values.at(i).SetIterValue(entry)
		}
	}
	w.maps = append(w.maps, *identity)
	w.values(keys)
	w.values(values)
	if w.reading {
		w.commits = append(w.commits, func() {
			for i := range count {
				m.SetMapIndex(keys.at(i), values.at(i))
			}
		})
	}
}

// make returns a region of zero values.
func (s *shape) make(count int) region {
	if count == 1 {
		return region{s, reflect.New(s.Type).UnsafePointer(), 1}
	}
	return region{s, reflect.MakeSlice(reflect.SliceOf(s.Type), count, count).UnsafePointer(), count}
}

func (r region) at(i int) reflect.Value {
	return reflect.NewAt(r.Type, unsafe.Add(r.first, uintptr(i)*r.size)).Elem()
}

// boxed visits an interface. Its dynamic type is given by address, which is the same in every instance of a module.
func (w *walker) boxed(s *shape, p unsafe.Pointer) {
	box, address := reflect.NewAt(s.Type, p).Elem(), 0
	if !box.IsNil() {
		// Types that the linker laid out come before all variables, and those made by reflection after.
		if address = int(reflect.ValueOf(box.Elem().Type()).Pointer()); address > int(uintptr(unsafe.Pointer(&shapes))) {
			refuse(codeUnsavable, "the state holds a value of the Go type "+box.Elem().Type().String()+", which was made at run time")
		}
	}
	if address = w.number(address); address == 0 {
		return
	}
	dynamic := shapeOf(reflect.NewAt(reflect.TypeOf(s.Type).Elem(), pointer(uint32(address))).Interface().(reflect.Type))
	w.identify(dynamic)
	content := dynamic.make(1)
	if !w.reading {
		content.at(0).Set(box.Elem())
	}
	if w.values(content); w.reading {
		w.commits = append(w.commits, func() { box.Set(content.at(0)) })
	}
}

func (w *walker) identify(s *shape) {
	if w.number(int(s.digest)) != int(s.digest) {
		refuseState()
	}
}

// walk visits a whole state. What a pointer leads to becomes a region unless it is the root or an earlier pointer's.
func (w *walker) walk(s *shape, root unsafe.Pointer) {
	w.identify(s)
	w.region(region{s, root, 1})
	type target struct {
		address unsafe.Pointer
		shape   *shape
	}
	var seen map[target]bool
	for i := 0; i < len(w.pointers); i++ { //nolint:intrange // the list grows on the way
		slot, pointee := (*unsafe.Pointer)(w.pointers[i].first), w.pointers[i].parts[0].shape
		form, key := formNew, target{*slot, pointee}
		switch {
		case *slot == nil:
			form = formNil
		case *slot == unsafe.Pointer(time.Local):
			form = formLocal
		case seen[key] || key == target{root, s}:
			form = formSeen
		case seen == nil:
			seen = map[target]bool{key: true}
		default:
			seen[key] = true
		}
		switch w.number(form) {
		case formLocal:
			*slot = unsafe.Pointer(time.Local)
		case formNew:
			if w.reading {
				*slot = pointee.make(1).first
			}
			w.region(region{pointee, *slot, 1})
		}
	}
}

// save appends the state at root. It ends with the place that each pointer leads to, within the largest region that holds that.
func save(s *shape, data []byte, root unsafe.Pointer) []byte {
	w := walker{data: data}
	if s.flat {
		w.identify(s)
		return append(w.data, bytesAt(root, s.size)...)
	}
	if w.walk(s, root); len(w.pointers) == 0 {
		return w.data
	}
	outer := w.outerRegions()
	for _, p := range w.pointers {
		address := *(*uintptr)(p.first)
		i, found := slices.BinarySearchFunc(outer, address, func(index int, address uintptr) int { return cmp.Compare(w.regions[index].start(), address) })
		if !found {
			i--
		}
		if i < 0 || p.parts[0].size == 0 || address >= w.regions[outer[i]].end() {
			w.number(0)
			continue
		}
		w.number(outer[i] + 1)
		w.number(int(address - w.regions[outer[i]].start()))
	}
	return w.data
}

// outerRegions returns the indexes of the regions that lie within no other, by address.
func (w *walker) outerRegions() []int {
	order := make([]int, len(w.regions))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := w.regions[i], w.regions[j]
		return cmp.Or(cmp.Compare(a.start(), b.start()), cmp.Compare(b.end(), a.end()), cmp.Compare(i, j))
	})
	outer, reached := order[:0], uintptr(0)
	for _, i := range order {
		if r := w.regions[i]; r.end() > max(reached, r.start()) {
			outer, reached = append(outer, i), r.end()
		}
	}
	return outer
}

// restore sets the zero value at root from what save gave.
func restore(s *shape, data []byte, root unsafe.Pointer) {
	w := walker{data: data, reading: true}
	if s.flat {
		w.identify(s)
		w.bytes(bytesAt(root, s.size))
		return
	}
	w.walk(s, root)
	for _, p := range w.pointers {
		if index := w.number(0); index > 0 {
			*(*unsafe.Pointer)(p.first) = unsafe.Add(w.regions[index-1].first, w.number(0))
		}
	}
	for _, commit := range w.commits {
		commit()
	}
}
