package lake

import (
	"errors"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
)

// Manifests returns those of a snapshot. Its errors name the list, which the library's do not.
func Manifests(files io.IO, snapshot *table.Snapshot) ([]iceberg.ManifestFile, error) {
	manifests, err := snapshot.Manifests(files)
	if added, _ := summaryCount(snapshot, "added-data-files"); err == nil && added > 0 && len(manifests) == 0 {
		err = errors.New("it is empty, though the snapshot has added files")
	}
	if err != nil {
		return nil, fmt.Errorf("manifest list %q: %w", snapshot.ManifestList, err)
	}
	return manifests, nil
}

// CheckLengths returns files in which none of the given manifests opens if it is shorter than its list says.
// Avro has no footer, so one that was cut after a block would be read without an error, and without some files.
func CheckLengths(files io.IO, manifests ...iceberg.ManifestFile) io.IO {
	lengths := make(map[string]int64, len(manifests))
	for _, manifest := range manifests {
		lengths[manifest.FilePath()] = manifest.Length()
	}
	return checkedFiles{files, lengths}
}

type checkedFiles struct {
	io.IO
	lengths map[string]int64
}

func (c checkedFiles) Open(name string) (io.File, error) {
	file, err := c.IO.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() < c.lengths[name] {
		err = fmt.Errorf("manifest %q was cut short: it has %d of its %d bytes", name, info.Size(), c.lengths[name])
	}
	if err != nil {
		_ = file.Close() // it was only opened
		return nil, err
	}
	return file, nil
}
