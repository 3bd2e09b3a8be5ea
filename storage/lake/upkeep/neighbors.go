package upkeep

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/apache/iceberg-go/table"
)

// findOtherTable returns a metadata file of another table with data in this one's location, or "".
// That comes about when a table is renamed and a new one takes its name. Nothing then tells whose a file is.
func (r run) findOtherTable(ctx context.Context, current *table.Table, unknown []listed) (other string, err error) {
	var once sync.Once
	own := current.Metadata().TableUUID().String()
	candidates := slices.DeleteFunc(slices.Clone(unknown), func(f listed) bool { return !isMetadata(f) })
	err = each(ctx, requestsAtOnce, candidates, func(f listed) error {
		content, err := r.files.ReadFile(f.path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && isOtherTable(f.path, content, own) {
			once.Do(func() { other = f.path })
		}
		return err
	})
	return other, err
}

// isOtherTable is false for a metadata file that a crash has cut short, and for one
// without snapshots, such as the loser of a race to create the table leaves.
func isOtherTable(name string, content []byte, ownUUID string) bool {
	var text io.Reader = bytes.NewReader(content)
	if strings.Contains(baseName(name), ".gz") {
		unzipped, err := gzip.NewReader(text)
		if err != nil {
			return false
		}
		text = unzipped
	} else if bytes.Contains(content, []byte(`"`+ownUUID+`"`)) {
		return false
	}
	var metadata struct {
		UUID      string     `json:"table-uuid"`
		Snapshots []struct{} `json:"snapshots"`
	}
	return json.NewDecoder(text).Decode(&metadata) == nil && len(metadata.Snapshots) > 0 && !strings.EqualFold(metadata.UUID, ownUUID)
}
