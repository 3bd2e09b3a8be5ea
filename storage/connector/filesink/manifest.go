package filesink

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector/file"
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
	// Trailer is what makes the first Size bytes of an incomplete file a whole one, such as Parquet's footer.
	Trailer []byte `json:"trailer,omitempty"`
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

const stagedPrefix, stagedSuffix = ".", ".tmp"

func (m *manifest) stagedPath(e entry) string {
	return filepath.Join(m.Dir, stagedPrefix+file.SinkName(e.Stamp, m.Owner, m.Extension)+stagedSuffix)
}

func (m *manifest) publishedPath(e entry) string {
	return filepath.Join(m.Dir, e.Partition, file.SinkName(e.Stamp, m.Owner, m.Extension))
}

// receiptPath names the empty file which says that the files of m were all there when their renaming began.
func (m *manifest) receiptPath() string {
	return filepath.Join(m.Dir, stagedPrefix+file.SinkName(m.Stamp, m.Owner, "done")+stagedSuffix)
}

func isStaged(name string) bool {
	return strings.HasPrefix(name, stagedPrefix+file.SinkPrefix) && strings.HasSuffix(name, stagedSuffix)
}

func isStagedBy(owner, name string) bool {
	return isStaged(name) && strings.Contains(name, "-"+owner+".")
}
