// Millrace runs streaming SQL from a terminal, a script or a pipe. See "millrace --help".
package main

import (
	"fmt"
	"os"
	"runtime/pprof"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/cli"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/collector"
)

func main() { os.Exit(run()) }

func run() int {
	collector.Pace(cli.MemoryLimit(os.Args[1:]))
	if path := os.Getenv("MILLRACE_CPUPROFILE"); path != "" {
		file, err := os.Create(path)
		if err == nil {
			defer file.Close()
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "millrace: ERROR:  MILLRACE_CPUPROFILE:", err)
			return cli.ExitFailure
		}
		defer pprof.StopCPUProfile()
	}
	return cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}
