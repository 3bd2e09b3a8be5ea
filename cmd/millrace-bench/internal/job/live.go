package job

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// LoadLive reads a suite of live queries, which is a folder that holds:
//
//	queries.json           the name and description of each query
//	setup.sql, NAME.sql    Millrace's sources, and each query after what it defines
//	PEER/setup.sql         a peer's sources; :'TABLE' stands for a table's directory
//	PEER/NAME.sql          optional: the query, if the peer cannot read Millrace's text
//	PEER/Functions.java    the functions that the peer's setup names
func LoadLive(dir string) ([]Job, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	var jobs []Job
	err = decode(filepath.Join(dir, "queries.json"), &jobs)
	for i := range jobs {
		jobs[i].dir = dir
	}
	return jobs, err
}

// Live returns the script of a live query for a peer, or for Millrace if peer is empty.
func (j Job) Live(peer string) (string, error) {
	setup, err := os.ReadFile(filepath.Join(j.dir, peer, "setup.sql"))
	if err != nil {
		return "", err
	}
	query, err := os.ReadFile(filepath.Join(j.dir, peer, j.Name+".sql"))
	if !errors.Is(err, fs.ErrNotExist) {
		return string(setup) + "\n" + string(query), err
	}
	query, err = os.ReadFile(filepath.Join(j.dir, j.Name+".sql"))
	_, last := cutQuery(string(query))
	shared, _, _ := strings.Cut(last, "\nEMIT ")
	return string(setup) + shared, err
}

// AsSink returns Millrace's script with its query made into a sink that has the given options.
func AsSink(script, options string) string {
	definitions, query := cutQuery(script)
	return definitions + "CREATE SINK measured AS " + strings.TrimRight(query, ";\n") + " WITH (" + options + ");"
}

// cutQuery parts a script before its last statement, which follows an empty line.
func cutQuery(script string) (definitions, query string) {
	paragraphs := strings.SplitAfter(script, ";\n\n")
	last := len(paragraphs) - 1
	return strings.Join(paragraphs[:last], ""), paragraphs[last]
}

// LiveFunctions returns the path of a peer's functions for a live query.
func (j Job) LiveFunctions(peer string) string { return filepath.Join(j.dir, peer, "Functions.java") }
