package lake

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/twmb/avro/ocf"
)

// restoreEmptyBounds mends the manifest lists that tx has written. The library stores an empty string among
// a manifest's partition bounds as no bound, which tells every reader that the manifest has only NULLs there,
// so that a filtered scan skips its rows. An empty bound where there really are only NULLs does no harm.
func restoreEmptyBounds(ctx context.Context, current *table.Table, tx *table.Transaction) error {
	if len(textPartitions(current.Metadata())) == 0 {
		return nil
	}
	staged, err := tx.StagedTable()
	if err != nil {
		return err
	}
	files, err := current.FS(ctx)
	if err != nil {
		return err
	}
	places := textPartitions(staged.Metadata())
	for s := staged.CurrentSnapshot(); s != nil && current.SnapshotByID(s.SnapshotID) == nil; s = staged.SnapshotByID(*s.ParentSnapshotID) {
		manifests, err := s.Manifests(files)
		if err == nil && slices.ContainsFunc(manifests, places.lacksBound) {
			err = places.mend(files.(Files), s.ManifestList)
		}
		if err != nil || s.ParentSnapshotID == nil {
			return err
		}
	}
	return nil
}

// textPlaces has, by the ID of a partition spec, the indexes of its fields whose values can be empty.
type textPlaces map[int32][]int

func textPartitions(metadata table.Metadata) textPlaces {
	places := textPlaces{}
	for _, spec := range metadata.PartitionSpecs() {
		for i, field := range spec.Fields() {
			if source, ok := metadata.CurrentSchema().FindTypeByID(field.SourceID()); ok {
				switch field.Transform.ResultType(source).(type) {
				case iceberg.StringType, iceberg.BinaryType:
					places[int32(spec.ID())] = append(places[int32(spec.ID())], i)
				}
			}
		}
	}
	return places
}

func (p textPlaces) lacksBound(manifest iceberg.ManifestFile) bool {
	summaries := manifest.Partitions()
	return slices.ContainsFunc(p[manifest.PartitionSpecID()], func(i int) bool {
		return i < len(summaries) && (summaries[i].LowerBound == nil || summaries[i].UpperBound == nil)
	})
}

// mend works on the Avro records, as the library cannot change one field of a manifest's entry and keep the rest.
func (p textPlaces) mend(files Files, list string) error {
	content, err := files.ReadFile(list)
	if err != nil {
		return err
	}
	reader, err := ocf.NewReader(bytes.NewReader(content))
	if err != nil {
		return err
	}
	defer reader.Close()
	var mended bytes.Buffer
	header := maps.Clone(reader.Metadata())
	maps.DeleteFunc(header, func(key string, _ []byte) bool { return strings.HasPrefix(key, "avro.") })
	writer, err := ocf.NewWriter(&mended, reader.Schema(),
		ocf.WithSchema(string(reader.Metadata()["avro.schema"])), ocf.WithMetadata(header), ocf.WithCodec(ocf.DeflateCodec(-1)))
	if err != nil {
		return err
	}
	for {
		var manifest map[string]any
		if err := reader.Decode(&manifest); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		p.fill(manifest)
		if err := writer.Encode(manifest); err != nil {
			return err
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return files.WriteFile(list, mended.Bytes())
}

func (p textPlaces) fill(manifest map[string]any) {
	summaries, _ := manifest["partitions"].([]any)
	for i, summary := range summaries {
		if slices.Contains(p[manifest["partition_spec_id"].(int32)], i) {
			fields := summary.(map[string]any)
			for _, name := range []string{"lower_bound", "upper_bound"} {
				if bound, _ := fields[name].([]byte); len(bound) == 0 {
					fields[name] = []byte{}
				}
			}
		}
	}
}
