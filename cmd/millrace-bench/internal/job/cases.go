package job

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Case is a query that Millrace and DuckDB both run, over generated files.
type Case struct {
	Query string
	// DuckDB is the query in that dialect.
	DuckDB string
	// Inputs has the path of the statement that makes each file, by the file's name.
	Inputs map[string]string
}

// LoadCases reads a folder that holds:
//
//	*.sql                 paragraphs of "-- NAME: description" and a query, in which :'FILE' stands for an input;
//	                      DuckDB's own text, if it needs one, follows a line "-- duckdb"
//	inputs/FILE.sql       DuckDB's statement that writes FILE to :'output', in proportion to :rows
func LoadCases(dir string) (jobs []Job, _ error) {
	inputs, err := filepath.Glob(filepath.Join(dir, "inputs", "*.sql"))
	if err != nil {
		return nil, err
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.sql"))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
			heading, queries, _ := strings.Cut(paragraph, "\n")
			name, description, ok := strings.Cut(strings.TrimPrefix(heading, "-- "), ": ")
			if !ok {
				return nil, fmt.Errorf("%s: %q is not a name and a description", file, heading)
			}
			c := Case{Inputs: map[string]string{}}
			if c.Query, c.DuckDB, ok = strings.Cut(queries, "\n-- duckdb\n"); !ok {
				c.DuckDB = c.Query
			}
			for _, input := range inputs {
				if name := strings.TrimSuffix(filepath.Base(input), ".sql"); strings.Contains(queries, ":'"+name+"'") {
					c.Inputs[name] = input
				}
			}
			jobs = append(jobs, Job{Name: name, Description: description, Case: c})
		}
	}
	return jobs, nil
}
