package engine

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/answer"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
	"github.com/millrace-sql/millrace/storage/connector/kafka/kafkatest"
)

// Cluster runs materialized views over a topic of bids, on some one-core servers.
type Cluster struct {
	Command string
	Store   Store
	// Servers is zero for one that is in no cluster.
	Servers int
}

// ClusterResult is one job's.
type ClusterResult struct {
	Wall, CPU                   time.Duration
	ShuffledRows, ShuffledBytes float64
	Answer                      answer.Answer
}

// clusterRun is a Cluster with its brokers and its servers.
type clusterRun struct {
	Cluster
	brokers, scratch, name, password string
	partitions                       []string // the files of input
	servers                          []*exec.Cmd
	url                              string
}

const bidsSource = `CREATE SOURCE bids (auction BIGINT, bidder BIGINT, price BIGINT, channel TEXT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '4 seconds')
	WITH (connector = 'kafka', brokers = '%s', topic = 'bids')`

// Run returns a result for each job. input is a directory with a file for each partition.
func (c Cluster) Run(ctx context.Context, jobs []job.Job, input string) (results []ClusterResult, err error) {
	r := &clusterRun{Cluster: c, name: rand.Text(), password: rand.Text()}
	if r.partitions, err = filepath.Glob(filepath.Join(input, "*.ndjson")); err != nil {
		return nil, err
	}
	brokers, err := kafkatest.Start(kfake.NumBrokers(1), kfake.SeedTopics(int32(len(r.partitions)), "bids"))
	if err != nil {
		return nil, err
	}
	defer brokers.Close()
	if r.scratch, err = os.MkdirTemp("", "millrace-bench-cluster-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(r.scratch)
	r.brokers = brokers.Brokers
	err = r.serve(ctx, func(ctx context.Context) error {
		if err := r.prepare(ctx, jobs); err != nil {
			return err
		}
		for _, j := range jobs {
			result, err := r.time(ctx, j)
			if results = append(results, result); err != nil {
				return fmt.Errorf("%s: %w", j.Name, err)
			}
		}
		return nil
	})
	return results, err
}

// serve starts the servers that are yet to run, and calls use while all do.
func (r *clusterRun) serve(ctx context.Context, use func(context.Context) error) error {
	if len(r.servers) == max(1, r.Servers) {
		return use(ctx)
	}
	_, err := whileServing(ctx, func(ctx context.Context, port string) *exec.Cmd {
		args := []string{r.Command, "serve", "--listen", net.JoinHostPort(loopback, port), "--http", "off", "--data", filepath.Join(r.scratch, port), "--workers", "1"}
		if r.Servers > 0 {
			args = append(args, "--cluster", r.name, "--brokers", r.brokers, "--artifacts", "s3://"+r.Store.bucket+"/bench")
		}
		if taskset, err := exec.LookPath("taskset"); err == nil {
			args = append([]string{taskset, "-c", strconv.Itoa(len(r.servers) % runtime.NumCPU())}, args...)
		}
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Env, r.servers = append(append(os.Environ(), r.Store.env...), "MILLRACE_TOKEN="+r.password), append(r.servers, cmd)
		return cmd
	}, func(ctx context.Context, url string) ([]Usage, error) {
		r.url = url
		return nil, r.serve(ctx, use)
	})
	return err
}

// sql returns the rows of the last statement, as CSV.
func (r *clusterRun) sql(ctx context.Context, format string, args ...any) ([]byte, error) {
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, r.Command, "--connect", r.url, "--csv", "-qt", "-c", fmt.Sprintf(format, args...))
	cmd.Env, cmd.Stdout = append(os.Environ(), "MILLRACE_TOKEN="+r.password), &out
	_, err := execute(cmd)
	return out.Bytes(), err
}

// prepare leaves each job paused, with its shards spread over the servers, and all its input waiting.
func (r *clusterRun) prepare(ctx context.Context, jobs []job.Job) error {
	if _, err := r.sql(ctx, bidsSource, r.brokers); err != nil {
		return err
	}
	for _, j := range jobs {
		query, err := os.ReadFile(j.File("millrace.sql"))
		if err == nil {
			_, err = r.sql(ctx, "CREATE MATERIALIZED VIEW %[1]s AS %[2]s; ALTER MATERIALIZED VIEW %[1]s PAUSE", j.Name, query)
		}
		for isSpread := r.Servers == 0; err == nil && !isSpread; time.Sleep(100 * time.Millisecond) {
			var owners []byte
			owners, err = r.sql(ctx, "SELECT count(DISTINCT node) FROM sys.shards WHERE query_name = '%s' AND state = 'stopped'", j.Name)
			isSpread = strings.TrimSpace(string(owners)) == strconv.Itoa(r.Servers)
		}
		if err != nil {
			return err
		}
	}
	return r.load(ctx)
}

func (r *clusterRun) load(ctx context.Context) error {
	producer, err := kgo.NewClient(kgo.SeedBrokers(r.brokers), kgo.DefaultProduceTopic("bids"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer producer.Close()
	outcome := kgo.AbortingFirstErrPromise(producer)
	for partition, path := range r.partitions {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(file)
		for lines.Scan() {
			producer.Produce(ctx, &kgo.Record{Partition: int32(partition), Value: bytes.Clone(lines.Bytes())}, outcome.Promise())
		}
		if err := errors.Join(lines.Err(), file.Close()); err != nil {
			return err
		}
	}
	err = errors.Join(producer.Flush(ctx), outcome.Err())
	runtime.GC() // the brokers are in this process, and are not to collect what the load has left
	return err
}

// cpu returns what the servers have used so far, or zero on a system without /proc.
func (r *clusterRun) cpu() (used time.Duration) {
	for _, server := range r.servers {
		if process, err := procfs.NewProc(server.Process.Pid); err == nil {
			stat, _ := process.Stat()
			used += time.Duration(stat.CPUTime() * float64(time.Second))
		}
	}
	return used
}

func (r *clusterRun) time(ctx context.Context, j job.Job) (result ClusterResult, err error) {
	start, before := time.Now(), r.cpu()
	if _, err := r.sql(ctx, "ALTER MATERIALIZED VIEW %s RESUME; FLUSH", j.Name); err != nil {
		return result, err
	}
	result.Wall, result.CPU = time.Since(start), r.cpu()-before
	if r.Servers > 0 {
		shuffled, err := r.sql(ctx, "SELECT sum(shuffled_rows), sum(shuffled_bytes) FROM sys.shards WHERE query_name = '%s'", j.Name)
		if err == nil {
			_, err = fmt.Sscanf(string(shuffled), "%f,%f", &result.ShuffledRows, &result.ShuffledBytes)
		}
		if err != nil {
			return result, err
		}
	}
	rows, err := r.sql(ctx, "SELECT * FROM %[1]s; DROP MATERIALIZED VIEW %[1]s", j.Name)
	dir := filepath.Join(r.scratch, j.Name)
	if err = errors.Join(err, os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, AnswerFile), rows, 0o600)); err == nil {
		result.Answer, err = answer.ReadDir(dir)
	}
	return result, err
}
