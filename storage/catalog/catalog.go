// Package catalog keeps the definitions of relations and functions.
//
// Readers take a Snapshot, which costs one atomic load and never changes.
// Writers take turns: each edits a copy, makes it durable, and then publishes it.
// Records are stored as JSON. Every revision of a function is stored until it is
// vacuumed; a snapshot holds the current ones.
package catalog

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/kv"
)

// Catalog is safe for concurrent use.
type Catalog struct {
	store   *kv.Store
	writer  sync.Mutex
	current atomic.Pointer[Snapshot]
	// log is nil unless the catalog is shared.
	log Log
}

// Snapshot is the catalog at one moment. Neither it nor its records may be changed.
type Snapshot struct {
	relations map[string]*Relation
	functions map[string][]*Function // the overloads of each name
}

// Open loads the catalog from store.
func Open(store *kv.Store) (*Catalog, error) {
	c := &Catalog{store: store}
	s := &Snapshot{relations: map[string]*Relation{}, functions: map[string][]*Function{}}
	if err := scan(store, []byte{kv.SpaceRelations}, func(r *Relation) { s.relations[r.Name] = r }); err != nil {
		return nil, err
	}
	if err := c.Revisions(s.setFunction); err != nil {
		return nil, err
	}
	c.current.Store(s)
	return c, nil
}

// Snapshot returns the current state.
func (c *Catalog) Snapshot() *Snapshot { return c.current.Load() }

// Revisions visits every stored revision of every function, older ones first.
func (c *Catalog) Revisions(visit func(*Function)) error {
	return scan(c.store, []byte{kv.SpaceFunctions}, visit)
}

// History returns the stored revisions of one function, older ones first.
func (c *Catalog) History(signature expr.Signature) (history []*Function, err error) {
	err = scan(c.store, functionPrefix(signature), func(f *Function) { history = append(history, f) })
	return history, err
}

// Artifacts returns the digests that the stored revisions of all functions name.
func (c *Catalog) Artifacts() (map[string]bool, error) {
	digests := map[string]bool{}
	for _, current := range c.Snapshot().Functions() {
		history, err := c.History(current.Signature())
		if err != nil {
			return nil, err
		}
		for _, f := range history {
			for _, digest := range f.Artifacts() {
				digests[digest] = true
			}
		}
	}
	return digests, nil
}

// Revision returns a pinned revision.
func (c *Catalog) Revision(pin Pin) (found *Function, err error) {
	if current := c.Snapshot().Function(pin.Function); current != nil && current.Revision == pin.Revision {
		return current, nil
	}
	err = scan(c.store, functionKey(pin), func(f *Function) { found = f })
	if err == nil && found == nil {
		err = sqlerr.New(sqlerr.DataCorrupted, "revision %d of function %s is missing", pin.Revision, pin.Function)
	}
	return found, err
}

func scan[Record any](store *kv.Store, prefix []byte, visit func(*Record)) error {
	return store.Scan(prefix, func(key, value []byte) error {
		record := new(Record)
		if err := json.Unmarshal(value, record); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "the catalog record %q is damaged: %w", key, err)
		}
		visit(record)
		return nil
	})
}

// Relation returns the named relation, or nil.
func (s *Snapshot) Relation(name string) *Relation { return s.relations[name] }

// Relations returns every relation, by name.
func (s *Snapshot) Relations() []*Relation {
	return slices.SortedFunc(maps.Values(s.relations), func(a, b *Relation) int { return cmp.Compare(a.Name, b.Name) })
}

// Overloads returns the functions with the given name.
func (s *Snapshot) Overloads(name string) []*Function { return s.functions[name] }

// Function returns the function with the given signature, or nil.
func (s *Snapshot) Function(signature expr.Signature) *Function {
	for _, f := range s.functions[signature.Name] {
		if f.Signature().Equal(signature) {
			return f
		}
	}
	return nil
}

// Functions returns every function, by signature.
func (s *Snapshot) Functions() []*Function {
	all := slices.Concat(slices.Collect(maps.Values(s.functions))...)
	slices.SortFunc(all, func(a, b *Function) int { return cmp.Compare(a.Signature().String(), b.Signature().String()) })
	return all
}

func (s *Snapshot) setFunction(f *Function) {
	s.removeFunction(f.Signature())
	s.functions[f.Name] = append(s.functions[f.Name], f)
}

func (s *Snapshot) removeFunction(signature expr.Signature) {
	s.functions[signature.Name] = slices.DeleteFunc(slices.Clone(s.functions[signature.Name]),
		func(f *Function) bool { return f.Signature().Equal(signature) })
	if len(s.functions[signature.Name]) == 0 {
		delete(s.functions, signature.Name)
	}
}

// Tx is a change in the making. Its snapshot shows its own edits.
type Tx struct {
	*Snapshot
	// Batch takes any other writes that must commit with the change.
	Batch kv.Batch
	edits []Edit
	err   error
}

// Update runs edit, and commits what it did unless it fails.
func (c *Catalog) Update(edit func(*Tx) error) error {
	c.writer.Lock()
	defer c.writer.Unlock()
	if c.log != nil {
		return c.propose(edit)
	}
	tx := c.begin()
	if err := edit(tx); err != nil {
		return err
	}
	return c.commit(tx, tx.Batch.Commit)
}

func (c *Catalog) begin() *Tx {
	old := c.Snapshot()
	return &Tx{Snapshot: &Snapshot{relations: maps.Clone(old.relations), functions: maps.Clone(old.functions)}, Batch: c.store.NewBatch()}
}

func (c *Catalog) commit(tx *Tx, write func() error) error {
	if tx.err != nil {
		return tx.err
	}
	if err := write(); err != nil {
		return err
	}
	c.current.Store(tx.Snapshot)
	return nil
}

// Edit is one step of a change. One of its fields is set.
type Edit struct {
	PutRelation    *Relation       `json:"put_relation,omitempty"`
	PutFunction    *Function       `json:"put_function,omitempty"`
	RemoveRelation string          `json:"remove_relation,omitempty"`
	RemoveFunction *expr.Signature `json:"remove_function,omitempty"`
	RemoveRevision *Pin            `json:"remove_revision,omitempty"`
}

func (tx *Tx) apply(e Edit) {
	switch tx.edits = append(tx.edits, e); {
	case e.PutRelation != nil:
		tx.relations[e.PutRelation.Name] = e.PutRelation
		tx.put(relationKey(e.PutRelation.Name), e.PutRelation)
	case e.PutFunction != nil:
		tx.setFunction(e.PutFunction)
		tx.put(functionKey(e.PutFunction.pin()), e.PutFunction)
	case e.RemoveFunction != nil:
		tx.removeFunction(*e.RemoveFunction)
		tx.Batch.DeletePrefix(functionPrefix(*e.RemoveFunction))
	case e.RemoveRevision != nil:
		tx.Batch.Delete(functionKey(*e.RemoveRevision))
	default:
		delete(tx.relations, e.RemoveRelation)
		tx.Batch.Delete(relationKey(e.RemoveRelation))
	}
}

// PutRelation adds or replaces a relation.
func (tx *Tx) PutRelation(r *Relation) { tx.apply(Edit{PutRelation: r}) }

// PutFunction adds a revision, and makes it the current one.
func (tx *Tx) PutFunction(f *Function) { tx.apply(Edit{PutFunction: f}) }

// RemoveRevision removes a revision that is not the current one.
func (tx *Tx) RemoveRevision(f *Function) { tx.apply(Edit{RemoveRevision: new(f.pin())}) }

func (tx *Tx) put(key []byte, record any) {
	value, err := json.Marshal(record)
	tx.err = cmp.Or(tx.err, err)
	tx.Batch.Set(key, value)
}

func relationKey(name string) []byte { return append([]byte{kv.SpaceRelations}, name...) }

func functionPrefix(signature expr.Signature) []byte {
	return append(append([]byte{kv.SpaceFunctions}, signature.String()...), 0)
}

func functionKey(pin Pin) []byte {
	return binary.BigEndian.AppendUint32(functionPrefix(pin.Function), uint32(pin.Revision))
}
