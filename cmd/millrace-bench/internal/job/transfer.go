package job

import (
	"fmt"
	"strings"
)

// LoadTransfers reads the shapes of rows under root, and returns a job for each format that one is read or written in. A shape's folder holds:
//
//	job.json    also "reads" and "writes", which list the extensions of files
//	rows.sql    DuckDB's query that gives :rows of them
//	query.sql   a query over the file :'input' that uses every column, unless each engine has its own
func LoadTransfers(root string) (jobs []Job, _ error) {
	shapes, err := Load(root)
	for _, shape := range shapes {
		add := func(verb string, extensions []string) {
			for _, extension := range extensions {
				j := shape
				j.Name = fmt.Sprintf("%s_%s_%s", verb, shape.Name, strings.ReplaceAll(extension, ".", "_"))
				j.Transfer = Transfer{Shape: shape.Name, Extension: extension, Written: verb == "write"}
				jobs = append(jobs, j)
			}
		}
		add("read", shape.Reads)
		add("write", shape.Writes)
	}
	return jobs, err
}

// A Transfer is the reading or writing of one file.
type Transfer struct {
	Shape, Extension string
	Written          bool
}
