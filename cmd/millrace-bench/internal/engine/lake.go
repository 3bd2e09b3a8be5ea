package engine

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
)

//go:embed runners/lake.sql.tmpl
var lakeScripts string

// Lakes returns Millrace and PyIceberg as engines of the jobs on an Iceberg table.
func Lakes(command, peers string) []Engine {
	both := lakes{millrace{command}, peer{name: "PyIceberg", python: filepath.Join(peers, "envs", "pyiceberg", "bin", "python")}}
	return []Engine{lakeEngine{both.millrace, both}, lakeEngine{both.pyiceberg, both}}
}

type lakes struct {
	millrace  millrace
	pyiceberg peer
}

type lakeEngine struct {
	Engine
	lakes
}

// A lakeOrder is one piece of work on the table in Dir. It is the script of runners/run_pyiceberg.py, and the data of lakeScripts.
type lakeOrder struct {
	Work     job.LakeWork `json:"work"`
	Dir      string       `json:"dir"`
	Files    int64        `json:"files"`
	FileRows int64        `json:"file_rows"`
}

// check is the work of reading back a table that was written.
const check job.LakeWork = "check"

func (e lakeEngine) Run(ctx context.Context, t Task) (Result, error) {
	if t.Job.Lake == job.Commits {
		t.Repeats = 0 // it takes PyIceberg minutes
	}
	return measure(t.Repeats, func(scratch string, outputs []string) (usages []Usage, _ error) {
		order := lakeOrder{job.Commits, filepath.Join(scratch, "lake"), job.LakeFiles, t.Rows / job.LakeFiles}
		reset, err := e.prepare(ctx, t, order, scratch)
		if err != nil {
			return nil, err
		}
		for _, output := range outputs {
			if err := reset(); err != nil {
				return nil, err
			}
			order.Work = t.Job.Lake
			usage, err := e.do(ctx, e.Engine, t, order, output)
			if order.Work = check; err == nil && t.Job.Lake != job.Scan {
				_, err = e.do(ctx, e.pyiceberg, t, order, output)
			}
			if err != nil {
				return nil, err
			}
			usages = append(usages, usage)
		}
		return usages, nil
	})
}

// prepare returns a function that puts the table as a job needs it before each run.
func (both lakes) prepare(ctx context.Context, t Task, order lakeOrder, scratch string) (reset func() error, _ error) {
	empty := func() error { return errors.Join(os.RemoveAll(order.Dir), os.Mkdir(order.Dir, 0o755)) }
	if t.Job.Lake == job.Commits || t.Job.Lake == job.Partitions {
		return empty, nil
	}
	if err := empty(); err != nil {
		return nil, err
	}
	if _, err := both.do(ctx, both.millrace, t, order, scratch); err != nil {
		return nil, err
	}
	// No job deletes a file that the table needs now, so the catalog alone takes it back.
	catalog := filepath.Join(order.Dir, "catalog.db")
	content, err := os.ReadFile(catalog)
	return func() error { return os.WriteFile(catalog, content, 0o644) }, err
}

func (both lakes) do(ctx context.Context, e Engine, t Task, order lakeOrder, output string) (Usage, error) {
	if e == Engine(both.pyiceberg) {
		script, err := json.Marshal(order)
		if err != nil {
			return Usage{}, err
		}
		return only(both.pyiceberg.submit(ctx, request{Script: string(script), Workers: t.Workers, Outputs: []string{output}, Timings: order.Dir + ".json"}))
	}
	scripts, err := template.New("").Funcs(template.FuncMap{"quote": quote}).Parse(lakeScripts)
	if err != nil {
		return Usage{}, err
	}
	var script strings.Builder
	if err := scripts.ExecuteTemplate(&script, string(order.Work), order); err != nil {
		return Usage{}, err
	}
	if err := os.WriteFile(order.Dir+".sql", []byte(script.String()), 0o644); err != nil {
		return Usage{}, err
	}
	args := slices.Concat(answerFlags, []string{"--workers", strconv.Itoa(t.Workers), "-f", order.Dir + ".sql"})
	return only(wholeProcess(ctx, both.millrace.command, args...)("", []string{output}))
}

func only(usages []Usage, err error) (Usage, error) {
	if err != nil {
		return Usage{}, err
	}
	return usages[0], nil
}
