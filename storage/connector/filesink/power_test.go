package filesink

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/disk/disktest"
)

// readTree returns the content of all the files under path, staged or not, in the order of their names.
func (d *driver) readTree(path string) (text string) {
	if info, err := d.request.Files.Stat(path); err == nil && !info.IsDir() {
		content, err := disk.ReadFile(d.request.Files, path)
		d.must(err)
		return string(content)
	}
	names, err := d.request.Files.List(path)
	d.must(err)
	for _, name := range names {
		text += d.readTree(filepath.Join(path, name))
	}
	return text
}

func TestPowerCutAtEachOperation(t *testing.T) {
	const dir = "/deep/out"
	keys := []string{"a", "b", "c"}
	for _, partitionBy := range []string{"", "_k"} {
		d := &driver{T: t, request: connector.SinkRequest{Owner: "x", Durable: true, Log: slog.New(slog.DiscardHandler)}}
		d.define(dir, "roll_size=20", "roll_interval=1 hour", "partition_by="+partitionBy)
		var mu sync.Mutex
		var survivors []driver
		random := rand.New(rand.NewPCG(1, 2))
		files := disktest.New(1 << 20)
		d.request.Files = files
		files.Inject(func(disktest.Operation) error {
			mu.Lock()
			defer mu.Unlock()
			survivor := *d
			survivor.request.Files = files.AfterPowerCut(random)
			survivors = append(survivors, survivor)
			return nil
		})
		d.restart()
		for round := range 9 {
			d.write(keys...)
			if d.checkpoint(round%4 == 3); round == 5 {
				d.write(keys...)
				d.restart()
			}
		}
		for _, survivor := range survivors {
			survivor.restart()
			var want [3]string
			for n := range survivor.committed {
				want[min(n%3, 3*len(partitionBy))] += fmt.Sprintf("%s,%d\n", keys[n%3], n)
			}
			if got := survivor.readTree(dir); got != strings.Join(want[:], "") {
				t.Fatalf("got %q, want %q, from %s", got, want, survivor.request.State)
			}
		}
	}
}
