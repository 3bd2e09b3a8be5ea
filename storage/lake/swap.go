package lake

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
)

var errOvertaken = fmt.Errorf("%w: another writer has committed first", table.ErrCommitFailed)

// begin starts a transaction on the current table.
func (t *Table) begin(current *table.Table) *table.Transaction {
	if t.db == nil {
		return table.New(t.identifier, current.Metadata(), current.MetadataLocation(), current.FS, t.committer(current)).NewTransaction()
	}
	// The committed table inherits this, so it must not hold on to current, and through that to all before it.
	files := iceio.LoadFSFunc(iceberg.Properties{storesKey: t.stores.id}, current.MetadataLocation())
	return table.New(t.identifier, current.Metadata(), current.MetadataLocation(), files, t.committer(current)).NewTransaction()
}

// committer returns what a commit that was planned on current goes through.
func (t *Table) committer(current *table.Table) table.CatalogIO {
	if t.db == nil {
		return turnTaker{t.catalog, t.prefix + "/" + t.Describe()}
	}
	return swapper{t.catalog, t, current.MetadataLocation()}
}

// swapper commits to a SQL catalog from the metadata that is in memory. The library parses the
// metadata file again for every commit, which soon takes longer than all the rest of a small one.
type swapper struct {
	table.CatalogIO
	table *Table
	// planned is the metadata file that the commit must directly follow. Its requirements alone
	// would let an expiry take a snapshot that has been tagged in the meantime, and the tag with it.
	planned string
}

func (s swapper) CommitTable(ctx context.Context, name table.Identifier, requirements []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	current, err := s.table.Load(ctx)
	if err != nil {
		return nil, "", err
	}
	if current.MetadataLocation() != s.planned {
		return nil, "", errOvertaken
	}
	for _, requirement := range requirements {
		if err := requirement.Validate(current.Metadata()); err != nil {
			return nil, "", err
		}
	}
	copied, err := detach(updates)
	if err != nil {
		return nil, "", err
	}
	next, err := table.UpdateTableMetadata(current.Metadata(), copied, current.MetadataLocation())
	if err != nil {
		return nil, "", err
	}
	number, _, _ := strings.Cut(path.Base(current.MetadataLocation()), "-")
	version, err := strconv.Atoi(number)
	marshaler, isMarshaler := next.(json.Marshaler)
	if err != nil || !isMarshaler || next.Properties().Get(table.MetadataCompressionKey, table.MetadataCompressionDefault) != table.MetadataCompressionCodecNone {
		return s.CatalogIO.CommitTable(ctx, name, requirements, copied)
	}
	places, err := table.LoadLocationProvider(next.Location(), next.Properties())
	if err != nil {
		return nil, "", err
	}
	location, err := places.NewTableMetadataFileLocation(version + 1)
	if err != nil {
		return nil, "", err
	}
	content, err := marshaler.MarshalJSON()
	if err != nil {
		return nil, "", err
	}
	return next, location, s.swap(ctx, current, location, content)
}

// detach copies updates. A new snapshot points into its transaction, which holds a copy of all the metadata, and would live as long.
func detach(updates []table.Update) (copied table.Updates, _ error) {
	text, err := json.Marshal(updates)
	if err == nil {
		err = json.Unmarshal(text, &copied)
	}
	return copied, err
}

// swap writes a metadata file, and points the catalog at it if that still points at current's.
func (s swapper) swap(ctx context.Context, current *table.Table, location string, content []byte) error {
	t := s.table
	files, err := current.FS(ctx)
	if err != nil {
		return err
	}
	if err := files.(Files).WriteFile(location, content); err != nil {
		return err
	}
	result, err := t.db.ExecContext(ctx, "UPDATE iceberg_tables SET metadata_location = ?1, previous_metadata_location = ?2 "+
		"WHERE metadata_location = ?2 AND catalog_name = ?3 AND table_namespace = ?4 AND table_name = ?5",
		location, current.MetadataLocation(), t.catalogName, strings.Join(t.namespace(), "."), t.baseName())
	if err != nil {
		return err
	}
	if swapped, err := result.RowsAffected(); err != nil || swapped > 0 {
		return err
	}
	_ = files.Remove(location) // or else it is an orphan
	return errOvertaken
}
