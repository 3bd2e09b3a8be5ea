package icebergsink

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// partitionTerm is one entry of the option partition_by.
type partitionTerm struct {
	column    int
	transform iceberg.Transform
}

// termPattern matches a call or a bare name, and the comma after it.
var termPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:(\w+)\s*\(((?:"[^"]*"|[^"()])*)\)|("[^"]*"|[^"(),]+))\s*(,|$)`)
})

func parsePartitionBy(list string, columns []types.Field) (terms []partitionTerm, _ error) {
	for more := strings.TrimSpace(list) != ""; more; {
		match := termPattern().FindStringSubmatch(list)
		if match == nil {
			return nil, errors.New("expected a list such as 'day(ts), bucket(16, id), region'")
		}
		list, more = list[len(match[0]):], match[4] == ","
		function, argument := "identity", match[3]
		if match[1] != "" {
			function, argument = strings.ToLower(match[1]), match[2]
		}
		term, err := parseTerm(function, argument, columns)
		if err != nil {
			return nil, err
		}
		if slices.Contains(terms, term) {
			return nil, fmt.Errorf("%s is named more than once", describeTerm(term.transform, columns[term.column].Name))
		}
		terms = append(terms, term)
	}
	return terms, nil
}

func parseTerm(function, argument string, columns []types.Field) (term partitionTerm, err error) {
	switch function {
	case "identity", "year", "month", "day", "hour", "years", "months", "days", "hours":
		function = strings.TrimSuffix(function, "s")
	case "bucket", "truncate":
		number, name, _ := strings.Cut(argument, ",")
		size := options.Between(1, math.MaxInt32)
		n, err := size(strings.TrimSpace(number))
		if err != nil { // Engines differ in which comes first.
			if n, err = size(strings.TrimSpace(name)); err != nil {
				return term, fmt.Errorf("%s takes a positive number and a column, as in %[1]s(16, id)", function)
			}
			name = number
		}
		function, argument = fmt.Sprintf("%s[%d]", function, n), name
	default:
		return term, fmt.Errorf("there is no transform %q, only year, month, day, hour, bucket and truncate", function)
	}
	named, err := options.ParseColumns(argument, columns)
	if err != nil {
		return term, err
	}
	if len(named) != 1 {
		return term, errors.New("a transform takes one column")
	}
	term.column = named[0]
	term.transform, err = iceberg.ParseTransform(function)
	return term, err
}

// describeTerm spells a transform as partition_by does.
func describeTerm(transform iceberg.Transform, column string) string {
	switch t := transform.(type) {
	case iceberg.IdentityTransform:
		return column
	case iceberg.BucketTransform:
		return fmt.Sprintf("bucket(%d, %s)", t.NumBuckets, column)
	case iceberg.TruncateTransform:
		return fmt.Sprintf("truncate(%d, %s)", t.Width, column)
	}
	return fmt.Sprintf("%s(%s)", transform, column)
}

// newSpec returns the partitioning of a new table, whose schema has the sink's columns.
func newSpec(terms []partitionTerm, schema *iceberg.Schema) (spec iceberg.PartitionSpec, err error) {
	var fields []iceberg.PartitionOption
	taken := map[string]bool{}
	for _, field := range schema.Fields() {
		taken[field.Name] = true
	}
	for _, term := range terms {
		source := schema.Field(term.column)
		if !term.transform.CanTransform(source.Type) {
			return spec, sqlerr.New(sqlerr.DatatypeMismatch, "cannot partition by %s, as the column has the Iceberg type %s", describeTerm(term.transform, source.Name), source.Type)
		}
		name, err := iceberg.GeneratePartitionFieldName(schema, iceberg.PartitionField{SourceIDs: []int{source.ID}, Transform: term.transform})
		if err != nil {
			return spec, err
		}
		// The name must be one that Avro allows, and no other column's.
		if name = strings.NewReplacer("-", "_", ".", "_").Replace(plainName(name)); '0' <= name[0] && name[0] <= '9' {
			name = "_" + name
		}
		isOwn := name == source.Name && term.transform == iceberg.IdentityTransform{}
		for !isOwn && taken[name] {
			name += "_partition"
		}
		taken[name] = true
		fields = append(fields, iceberg.AddPartitionFieldBySourceID(source.ID, name, term.transform, schema, nil))
	}
	if spec, err = iceberg.NewPartitionSpecOpts(fields...); err != nil {
		return spec, sqlerr.New(sqlerr.InvalidParameterValue, "invalid partition_by: %w", err)
	}
	return spec, checkManifests(spec, schema)
}

// checkManifests fails, before any row is written, for partitions that the library cannot list in a manifest.
func checkManifests(spec iceberg.PartitionSpec, schema *iceberg.Schema) error {
	if spec.NumFields() == 0 {
		return nil
	}
	if _, err := iceberg.NewManifestWriter(2, io.Discard, spec, schema, 0); err != nil {
		return sqlerr.New(sqlerr.FeatureNotSupported, "these partitions are not supported: %w", err).
			WithHint("At most one decimal or fixed column can be partitioned by value, and the name of a partition field has only letters, digits and underscores.")
	}
	return nil
}
