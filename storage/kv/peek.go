package kv

import (
	"errors"
	"io"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
)

// CopyTo adds the keys of some spaces of the store in c.Dir to a batch of another. It writes nothing
// there and takes no lock, so an engine may be running on it. What that is writing meanwhile may be missed.
func (c Config) CopyTo(batch Batch, spaces ...Space) (err error) {
	if c.Halt == nil {
		c.Halt = exit
	}
	options := c.options()
	defer options.Cache.Unref()
	options.ReadOnly, options.FS = true, unlocked{pebbleFS(c.FS)}
	from := &Store{}
	if from.db, err = pebble.Open(c.Dir, options); err != nil {
		return ioError(err)
	}
	for _, space := range spaces {
		err = errors.Join(err, from.Scan([]byte{space}, func(key, value []byte) error {
			batch.Set(key, value)
			return nil
		}))
	}
	return errors.Join(err, ioError(from.db.Close()))
}

// unlocked grants every lock without taking it.
type unlocked struct{ vfs.FS }

func (unlocked) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }
