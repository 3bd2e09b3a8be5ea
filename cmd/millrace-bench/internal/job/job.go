// Package job loads benchmark definitions. A job is a folder that holds:
//
//	job.json        {"description": "...", "startup": false}
//	ENGINE.sql      an engine's statements, the last of them the query;
//	                :'input' stands for the directory of input files
//	functions.py    optional: annotated Python functions, whose path is :'functions'
//	prepare.sql     optional: what Millrace's data directory holds before the runs
//	ENGINE_main.py  in a start-up job, a peer's whole program
//
// An engine that has no file in the folder does not take part in the job.
package job

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A Job is one question, put to each engine in its own dialect.
type Job struct {
	Name        string `json:"name"` // that of its folder, if it has one
	Description string `json:"description"`
	// Startup marks a job that reads no input and times every engine as a
	// whole process.
	Startup bool `json:"startup"`
	// Extends names the job whose files stand in for those that this one lacks.
	Extends string `json:"extends"`
	// Divisor shortens the input of a job that is slow in every engine.
	Divisor int64 `json:"divisor"`
	// Multiplier lengthens the generated input of a job that must last through many checkpoints.
	Multiplier int64 `json:"multiplier"`
	// Memory is a limit that the job's state far exceeds.
	Memory string `json:"memory"`
	// Varies marks a job whose answer depends on the clock, and is not compared.
	Varies bool `json:"varies"`
	// UnsupportedBy names an engine that cannot run a live query.
	UnsupportedBy string `json:"unsupported_by"`
	// Reads and Writes are those of a shape, and Transfer is one of them.
	Reads    []string `json:"reads"`
	Writes   []string `json:"writes"`
	Transfer Transfer `json:"-"`
	// Case is the query of a job from LoadCases.
	Case Case `json:"-"`
	// Lake is the work of a job in Lakes.
	Lake LakeWork `json:"-"`

	dir      string
	files    []string
	extended *Job
}

// File returns the absolute path of the job's file of that name, or "" if it
// has none.
func (j Job) File(name string) string {
	if slices.Contains(j.files, name) {
		return filepath.Join(j.dir, name)
	}
	if j.extended != nil {
		return j.extended.File(name)
	}
	return ""
}

// Load reads the jobs under root, in order of name.
func Load(root string) ([]Job, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	var jobs []Job
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		j, err := load(filepath.Join(root, entry.Name()))
		if err == nil && j.Extends != "" {
			j.extended = new(Job)
			*j.extended, err = load(filepath.Join(root, j.Extends))
		}
		if err != nil {
			return nil, fmt.Errorf("job %s: %w", entry.Name(), err)
		}
		jobs = append(jobs, j)
	}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("%s holds no job", root)
	}
	return jobs, nil
}

func load(dir string) (Job, error) {
	j := Job{Name: filepath.Base(dir), dir: dir}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Job{}, err
	}
	for _, entry := range entries {
		j.files = append(j.files, entry.Name())
	}
	err = decode(filepath.Join(dir, "job.json"), &j)
	return j, err
}

func decode(path string, into any) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	decoder := json.NewDecoder(f)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return nil
}
