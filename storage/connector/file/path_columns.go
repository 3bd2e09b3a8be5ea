package file

import (
	"encoding/json"
	"iter"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
)

// NullDirectory is the value in a directory's name that Hive, Spark and DuckDB read as NULL.
const NullDirectory = "__HIVE_DEFAULT_PARTITION__"

// pathColumnsOption lists the inferred columns whose values are in the names of directories, as
// in day=2024-05-01/part-0.parquet, and not in the files. Only inference sets it.
const pathColumnsOption = "path_columns"

// pathColumns has those columns, by their index.
type pathColumns map[int]types.Field

func readPathColumns(columns []types.Field, opts *options.Set) pathColumns {
	if opts.Inferred() == nil {
		return nil
	}
	return options.Get(opts, pathColumnsOption, nil, func(text string) (pathColumns, error) {
		var names []string
		found, err := pathColumns{}, json.Unmarshal([]byte(text), &names)
		for i, column := range columns {
			if slices.Contains(names, column.Name) {
				found[i] = column
			}
		}
		return found, err
	})
}

// levels yields the name and the value of each such directory between the source's path and a file. NULL is "".
func (s *source) levels(path string) iter.Seq2[string, string] {
	root, path := filepath.ToSlash(s.path)+"/", filepath.ToSlash(path)+"/"
	shared := 0
	for shared < min(len(root), len(path)) && root[shared] == path[shared] {
		shared++
	}
	below := strings.Split(path[strings.LastIndexByte(path[:shared], '/')+1:], "/")
	return func(yield func(name, value string) bool) {
		for _, level := range below[:max(0, len(below)-2)] {
			name, value, found := strings.Cut(level, "=")
			if value == NullDirectory {
				value = ""
			}
			if found && name != "" && !yield(unescapeLevel(name), unescapeLevel(value)) {
				return
			}
		}
	}
}

func unescapeLevel(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "%00"), "\uFFFD")
}

// addPathColumns adds to a sample the directories of all files, except those that name a column which the files have.
func (s *source) addPathColumns(sample *format.Sample, files []entry) {
	var names []string
	isPathColumn := map[string]bool{}
	for _, file := range files {
		for name, value := range s.levels(file.path) {
			if _, known := isPathColumn[name]; !known {
				if isPathColumn[name] = sample.CanLack(name); isPathColumn[name] {
					names = append(names, name)
				}
			}
			if isPathColumn[name] {
				sample.AddCell(name, value)
			}
		}
	}
	if names != nil {
		list, _ := json.Marshal(names) // strings always encode
		sample.Settle(pathColumnsOption, string(list))
	}
}

// pathChunk is a chunk of a file whose path holds some of its values.
type pathChunk struct {
	chunk connector.Chunk
	path  string
}

func (c *cursor) withPath(chunk connector.Chunk) connector.Chunk {
	if len(c.query.pathColumns) == 0 {
		return chunk
	}
	return pathChunk{chunk, c.path}
}

// fillPathColumns gives the rows of a file the values in its path.
func (q *query) fillPathColumns(batch vector.Batch, path string) error {
	for slot, index := range q.request.Columns {
		column, ok := q.pathColumns[index]
		for name, text := range q.levels(path) {
			if !ok || name != column.Name || text == "" {
				continue
			}
			value, err := q.format.Parse(column.Type, text, q.request.Zone)
			if err != nil {
				return sqlerr.From(err).Within("column %q", name).Within("the path of file %q", path)
			}
			batch.Columns[slot] = vector.Constant(column.Type, value, batch.Len).Flat()
		}
	}
	return nil
}
