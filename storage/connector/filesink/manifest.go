package filesink

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// manifest is the sink's state in a checkpoint.
type manifest struct {
	Dir       string `json:"dir"`
	Owner     string `json:"owner"`
	Extension string `json:"extension"`
	// Stamp is the last that a file has had, in microseconds since 1970.
	Stamp int64 `json:"stamp"`
	// Files are those that have not been published, in the order of their stamps.
	Files []entry `json:"files,omitempty"`
}

// entry is a staged file.
type entry struct {
	// Partition is the directory that the file belongs in, within the sink's.
	Partition string `json:"partition,omitempty"`
	Stamp     int64  `json:"stamp"`
	Size      int64  `json:"size"`
	// Complete says that nothing is written past Size.
	Complete bool `json:"complete,omitempty"`
}

func decodeManifest(state []byte) (m manifest, _ error) {
	if len(state) == 0 {
		return m, nil
	}
	if err := json.Unmarshal(state, &m); err != nil {
		return m, sqlerr.New(sqlerr.DataCorrupted, "the checkpoint of a file sink is damaged: %w", err)
	}
	return m, nil
}

const namePrefix, stagedPrefix, stagedSuffix = "part-", ".", ".tmp"

func fileName(stamp int64, owner, extension string) string {
	at := time.UnixMicro(stamp).UTC()
	return fmt.Sprintf("%s%s%06d-%s.%s", namePrefix, at.Format("20060102T150405"), at.Nanosecond()/1000, owner, extension)
}

func (m *manifest) stagedPath(e entry) string {
	return filepath.Join(m.Dir, stagedPrefix+fileName(e.Stamp, m.Owner, m.Extension)+stagedSuffix)
}

func (m *manifest) publishedPath(e entry) string {
	return filepath.Join(m.Dir, e.Partition, fileName(e.Stamp, m.Owner, m.Extension))
}

func isStagedBy(owner, name string) bool {
	return strings.HasPrefix(name, stagedPrefix+namePrefix) && strings.HasSuffix(name, stagedSuffix) && strings.Contains(name, "-"+owner+".")
}
