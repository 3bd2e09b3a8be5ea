package state

// Scope is where a task's state belongs.
type Scope struct {
	Operator OperatorID
	Share    Share
	// Stored is nil for a query that is never checkpointed.
	Stored Reader
	Memory *Lease
}

// Put saves an entry of an operator that has too little state to need a Shelf.
func (s Scope) Put(w Writer, key, value []byte) { w.Put(s.Operator, GroupOf(key), key, value) }

// Restore visits what Put has saved.
func (s Scope) Restore(visit func(key, value []byte) error) error {
	if s.Stored == nil {
		return nil
	}
	return s.Stored.Scan(s.Operator, s.Share, visit)
}
