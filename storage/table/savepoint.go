package table

// Save returns the transaction as it is now, for Restore. It first recalls all loaded rows, with check as in Recall.
func (tx *Tx) Save(check func() error) (Tx, error) {
	for id := range tx.writes {
		if err := tx.Recall(id, check); err != nil {
			return Tx{}, err
		}
	}
	return tx.clone(), nil
}

// Restore undoes the writes since a Save, whose result can be restored again.
func (tx *Tx) Restore(saved Tx) {
	tx.Close()
	*tx = saved.clone()
}

// clone is for a transaction without loaded rows. The two share each node of their trees until one changes it.
func (tx *Tx) clone() Tx {
	writes := make(map[uint64]*Writes, len(tx.writes))
	for id, w := range tx.writes {
		writes[id] = &Writes{Table: w.Table, byKey: w.byKey.Copy(), made: w.made, bytes: w.bytes}
	}
	return Tx{writes}
}
