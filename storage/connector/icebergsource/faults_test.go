package icebergsource

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
)

func TestAvroCutAfterItsHeaderIsAnError(t *testing.T) {
	f := newFixture(t)
	following := f.job(plain, "follow", "true")
	following.want()
	current := f.Append(row(1, "a"))
	head := current.CurrentSnapshot()
	manifest := must(head.Manifests(must(current.FS(t.Context()))))[0]
	for _, location := range []string{manifest.FilePath(), head.ManifestList} {
		path, _ := lake.LocalPath(location)
		content := must(os.ReadFile(path))
		marker := content[len(content)-16:]
		if err := os.Truncate(path, int64(bytes.Index(content, marker)+len(marker))); err != nil {
			t.Fatal(err)
		}
		f.job(plain).wantError(sqlerr.ObjectNotInRequiredState, path)
		following.wantError(sqlerr.ObjectNotInRequiredState, path)
	}
}

func TestARemovalIsSeenByItsEntryOrItsSummary(t *testing.T) {
	f := newFixture(t)
	f.Append(row(1, "a"), row(2, "b"))
	appended := *f.Current().CurrentSnapshot()
	f.deleteID(1)
	overwritten := *f.Current().CurrentSnapshot()
	appended.Summary, overwritten.Summary = overwritten.Summary, nil
	v := &version{connection: f.Table, files: must(f.Current().FS(t.Context()))}
	if !must(v.changeOf(&appended)).removesData || !must(v.changeOf(&overwritten)).removesData {
		t.Error("a removal was missed")
	}
}

func TestAStructOutlastsAllItsFields(t *testing.T) {
	point := &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 2, Name: "x", Type: primitive.Int32}}}
	f := newFixtureOf(t, schemaOfTypes(point), *iceberg.UnpartitionedSpec, nil)
	f.Append(`{"a": {"x": 1}}`, `{}`)
	f.alter(func(u *table.UpdateSchema) *table.UpdateSchema {
		return u.AddColumn([]string{"a", "y"}, primitive.String, "", false, nil).DeleteColumn([]string{"a", "x"})
	})
	f.inferredJob().want("()", "NULL")
	other := types.StructOf([]types.Field{{Name: "z", Type: types.Text}})
	f.jobOf(connector.Definition{Columns: []types.Field{{Name: "a", Type: other}}, Options: f.Options()}).wantError(sqlerr.DatatypeMismatch, "Its fields are: y.")
}

func TestWhatInferenceSettlesIsNoOption(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"unknown", inferredFromOption} {
		set := f.Options(name, "1")
		set.SetInferred(&options.Inferred{}, map[string]string{inferredFromOption: "tag"})
		must(New(connector.Definition{Options: set}))
		if e := sqlerr.From(set.Err()); !strings.Contains(e.Message, name) || strings.Contains(e.Hint, inferredFromOption) {
			t.Errorf("got %q, %q", e.Message, e.Hint)
		}
	}
}
