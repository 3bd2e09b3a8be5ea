package filesink

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

const (
	// maxNameBytes is the longest name that file systems take.
	maxNameBytes = 255
	// maxPartitionKeys keeps a path within what they take.
	maxPartitionKeys = 8
)

// partitioning lists the columns that name the levels of directories.
type partitioning []partitionKey

type partitionKey struct {
	column int
	name   string
	prefix string // of each directory's name
}

func parsePartitioning(list string, columns []types.Field) (p partitioning, _ error) {
	indexes, err := options.ParseColumns(list, columns)
	if len(indexes) > maxPartitionKeys {
		return nil, fmt.Errorf("expected at most %d columns", maxPartitionKeys)
	}
	for _, column := range indexes {
		name := columns[column].Name
		// A directory whose name starts with . or _ would be hidden from readers.
		p = append(p, partitionKey{column, name, escape(name, name[0] == '.' || name[0] == '_') + "="})
	}
	return p, err
}

func (p partitioning) String() string {
	names := make([]string, len(p))
	for i, key := range p {
		names[i] = key.name
	}
	return strings.Join(names, ", ")
}

// appendKey appends bytes that are equal for the rows of one partition only. No value's text has a zero in it.
func (p partitioning) appendKey(dst []byte, columns []encode.Column, row int) []byte {
	for _, key := range p {
		dst = append(columns[key.column].AppendText(dst, row, "\xff"), 0)
	}
	return dst
}

// directory returns the relative path of a row's partition.
func (p partitioning) directory(columns []encode.Column, row int) string {
	levels := make([]string, len(p))
	for i, key := range p {
		value := file.NullDirectory
		if column := &columns[key.column]; !column.IsNull(row) {
			value = string(column.AppendText(nil, row, ""))
			value = escape(value, value == file.NullDirectory)
		}
		levels[i] = shorten(key.prefix + value)
	}
	return filepath.Join(levels...)
}

// escape percent-encodes what means something in a path or a glob, as Hive does, and with first, the first byte too.
func escape(text string, first bool) string {
	var out []byte
	for i, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("\"#%'*/:<=>?[\\]^{|}\x7f", c) >= 0 || first && i == 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// shorten ends a name that is too long with a hash of it. The files hold the whole value.
func shorten(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	suffix := fmt.Sprintf("~%016x", xxh3.HashString(name))
	name = strings.ToValidUTF8(name[:maxNameBytes-len(suffix)], "")
	if split := strings.LastIndexByte(name, '%'); split > len(name)-len("%00") {
		name = name[:split]
	}
	return name + suffix
}
