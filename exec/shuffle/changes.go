package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
)

// changeBytes is about what a change takes in memory, beside its key.
const changeBytes = 80

type change struct{ copies, keyBytes int64 }

// Changes is what one checkpoint does to a shard's rows of a view, by the keys that store them.
type Changes struct {
	// Watermark, unless it is nil, is the one that the view's readers are to have.
	Watermark *int64

	view  *View
	byKey map[string]change
	// runs has what byKey had each time that it outgrew limit.
	runs  []kv.SpooledRun
	spool kv.Spool
	// size is what all the changes would take in memory, and recentSize what byKey does.
	size, recentSize, limit int64
}

// IsOfView reports whether the shard has rows of a view.
func (c *Changes) IsOfView() bool { return c.view != nil }

func (c *Changes) add(key []byte, more change) {
	before, isKnown := c.byKey[string(key)]
	if size := int64(len(key) + changeBytes); !isKnown {
		c.size, c.recentSize = c.size+size, c.recentSize+size
	}
	if more.copies += before.copies; more.copies == 0 {
		delete(c.byKey, string(key))
	} else {
		c.byKey[string(key)] = more
	}
}

func (c *Changes) fit() error {
	if c.recentSize <= c.limit {
		return nil
	}
	return c.spill()
}

func (c *Changes) spill() error {
	byKey, keys := c.byKey, slices.Sorted(maps.Keys(c.byKey))
	c.byKey, c.recentSize, c.runs = map[string]change{}, 0, append(c.runs, nil)
	var stored []byte
	return c.spool.Extend(&c.runs[len(c.runs)-1], len(keys), func(i int) (key, row []byte) {
		stored = appendNumbers(stored[:0], byKey[keys[i]].copies, byKey[keys[i]].keyBytes)
		return []byte(keys[i]), stored
	})
}

// each visits the keys that change, in order.
func (c *Changes) each(visit func(key string, net change)) error {
	if c.runs == nil {
		for _, key := range slices.Sorted(maps.Keys(c.byKey)) {
			visit(key, c.byKey[key])
		}
		return nil
	}
	if err := c.spill(); err != nil {
		return err
	}
	var last []byte
	var net change
	end := func() {
		if net.copies != 0 {
			visit(string(last), net)
		}
	}
	err := c.spool.Merge(c.runs, func(key, stored []byte) error {
		if !bytes.Equal(key, last) {
			end()
			last, net = append(last[:0], key...), change{}
		}
		numbers := readNumbers(stored)
		net = change{net.copies + numbers[0], numbers[1]}
		return nil
	})
	end()
	return err
}

// Rows returns the encoded rows that change, and by how many copies. ok is false if they take more than limit bytes, or cannot be read.
func (c *Changes) Rows(limit int) (rows [][]byte, weights vector.Weights, ok bool) {
	err := c.each(func(key string, net change) {
		row := key[len(c.view.prefix):][net.keyBytes:]
		if limit -= len(row) + changeBytes; limit >= 0 {
			rows, weights = append(rows, []byte(row)), append(weights, net.copies)
		}
	})
	return rows, weights, err == nil && limit >= 0
}

// Write adds the changes to a checkpoint, once the one before has committed.
func (c *Changes) Write(write func(func(kv.Batch))) error {
	const keysPerWrite = 1024
	snapshot := c.view.store.Snapshot()
	defer snapshot.Release()
	stored, err := snapshot.Range(c.view.prefix, kv.Successor(c.view.prefix))
	if err != nil {
		return err
	}
	var keys []string
	var nets []change
	var value []byte
	writeSome := func(batch kv.Batch) {
		for i, key := range keys {
			before, _, failure := stored.Get(key)
			copies, _ := binary.Varint([]byte(before))
			// The retraction of a row whose state has expired finds nothing.
			if copies, err = copies+nets[i].copies, errors.Join(err, failure); copies <= 0 {
				batch.Delete([]byte(key))
				continue
			}
			value = appendNumbers(value[:0], copies, nets[i].keyBytes)
			batch.Set([]byte(key), value)
		}
		keys, nets = keys[:0], nets[:0]
	}
	failure := c.each(func(key string, net change) {
		if keys, nets = append(keys, key), append(nets, net); len(keys) == keysPerWrite {
			write(writeSome)
		}
	})
	write(writeSome)
	return errors.Join(err, failure, stored.Close())
}
