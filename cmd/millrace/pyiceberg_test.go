//go:build unix && services

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/storage/lake/laketest"
	"github.com/millrace-sql/millrace/storage/objectstore/objectstoretest"
)

//go:embed testdata/pyiceberg_types.txt
var pyIcebergRows string

// sharedLake is a catalog that the command and PyIceberg both use.
type sharedLake struct {
	pipeline
	options string

	peer     *exec.Cmd
	commands io.Writer
	answers  *bufio.Scanner
	failure  bytes.Buffer
}

// lakeProperties are those of a kind of catalog and warehouse, as names and values, and PyIceberg's own.
type lakeProperties struct{ shared, peerOnly []string }

var lakes = map[string]func(t *testing.T) lakeProperties{
	"SQL local": func(t *testing.T) lakeProperties {
		return lakeProperties{shared: []string{"uri=sqlite:///" + filepath.Join(t.TempDir(), "catalog.db"), "warehouse=file://" + t.TempDir()}}
	},
	"SQL S3": func(t *testing.T) lakeProperties {
		// This file is made by the engine, with a column that PyIceberg does not know.
		s3, file := objectstoretest.New(t), laketest.New(t).CatalogFile()
		return lakeProperties{[]string{"uri=sqlite:///" + file, "warehouse=" + s3.URL}, peerS3(s3)}
	},
	"REST local": func(t *testing.T) lakeProperties {
		return lakeProperties{shared: []string{"uri=" + laketest.NewREST(t, "file://"+t.TempDir()).URL}}
	},
	"REST vended": func(t *testing.T) lakeProperties {
		s3 := objectstoretest.New(t)
		catalog := laketest.NewREST(t, s3.URL)
		catalog.TableConfig = map[string]string{}
		for _, pair := range peerS3(s3) {
			name, value, _ := strings.Cut(pair, "=")
			catalog.TableConfig[name] = value
		}
		objectstoretest.SetEnv(t, s3.Endpoint, "wrong", "wrong")
		return lakeProperties{shared: []string{"uri=" + catalog.URL}}
	},
	"REST SeaweedFS": func(t *testing.T) lakeProperties {
		s3, bucket := objectstoretest.New(t), "lake-"+strings.ToLower(rand.Text())
		// A catalog there is a table bucket, which is made through the API of S3 Tables.
		create := exec.CommandContext(t.Context(), "curl", "--silent", "--fail-with-body", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3tables",
			"--user", s3.KeyID+":"+s3.Secret, "--request", "PUT", "--json", `{"name": "`+bucket+`"}`, s3.Endpoint+"/buckets")
		if out, err := create.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return lakeProperties{[]string{"uri=" + required(t, "MILLRACE_TEST_ICEBERG_REST"), "prefix=" + bucket}, peerS3(s3)}
	},
}

func peerS3(s3 *objectstoretest.Prefix) []string {
	return []string{"s3.endpoint=" + s3.Endpoint, "s3.access-key-id=" + s3.KeyID, "s3.secret-access-key=" + s3.Secret, "s3.region=us-east-1"}
}

func required(t *testing.T, variable string) string {
	value := os.Getenv(variable)
	if value == "" {
		t.Fatalf("set %s, as the Makefile describes", variable)
	}
	return value
}

func newSharedLake(t *testing.T, shared, peerOnly []string) *sharedLake {
	l := &sharedLake{pipeline: pipeline{t, t.TempDir()}}
	for _, pair := range shared {
		l.options += strings.Replace(pair, "=", " = '", 1) + "', "
	}
	l.peer = exec.CommandContext(t.Context(), required(t, "MILLRACE_TEST_PYICEBERG"), slices.Concat([]string{"testdata/pyiceberg_peer.py"}, shared, peerOnly)...)
	l.peer.Stderr = &l.failure
	commands, inErr := l.peer.StdinPipe()
	answers, outErr := l.peer.StdoutPipe()
	if err := cmp.Or(inErr, outErr, l.peer.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.peer.Wait() }) // it has been killed by then
	l.commands, l.answers = commands, bufio.NewScanner(answers)
	return l
}

// python has PyIceberg run commands, and returns what the last one printed.
func (l *sharedLake) python(commands ...string) (printed string) {
	l.Helper()
	for _, command := range commands {
		if fmt.Fprintln(l.commands, command); !l.answers.Scan() {
			l.Fatalf("%s: %v\n%s", command, l.peer.Wait(), &l.failure)
		}
		printed = strings.TrimSuffix(l.answers.Text(), " done")
	}
	return printed
}

// expect runs SQL in which @ stands for the catalog's options.
func (l *sharedLake) expect(sql, want string) {
	l.Helper()
	l.expectAnswer(strings.ReplaceAll(sql, "@", l.options), want)
}

// vacuum runs all four tasks, so that they leave nothing but the current snapshot.
func (l *sharedLake) vacuum(name, notice string) {
	l.Helper()
	_, notices := l.answer("VACUUM ICEBERG " + name + " WITH (min_input_files = 2, max_snapshot_age = '1ms', min_orphan_age = '1ms')")
	if !strings.Contains(notices, notice) {
		l.Errorf("got %s, want %s", notices, notice)
	}
}

func TestWithPyIceberg(t *testing.T) {
	for name, properties := range lakes {
		t.Run(name, func(t *testing.T) {
			p := properties(t)
			l := newSharedLake(t, p.shared, p.peerOnly)
			l.exchangeEveryType()
			l.monitorExpiry()
			l.compactUpserts()
			l.followOverwrite()
		})
	}
}

// exchangeEveryType follows PyIceberg's table into one that it made and into a new one. Each call of the command is a restart.
func (l *sharedLake) exchangeEveryType() {
	l.python("create db.theirs", "create db.existing", "partition db.existing", "append db.theirs")
	l.expect(`CREATE SOURCE theirs WITH (@ connector = 'iceberg', table = 'db.theirs', follow = true);
		SELECT * FROM theirs ORDER BY id`, strings.TrimSpace(pyIcebergRows))
	l.expect(`CREATE SINK existing FROM theirs WITH (@ connector = 'iceberg', table = 'db.existing');
		CREATE SINK made FROM theirs WITH (@ connector = 'iceberg', table = 'ours.made', partition_by = 'day(tstz), bucket(4, id), truncate(2, name), d9');
		CREATE SOURCE commits WITH (@ connector = 'iceberg_monitor', table = 'db.theirs');
		CREATE MATERIALIZED VIEW totals AS SELECT sum(commit_count) AS commits, sum(data_file_count) AS files, sum(data_file_bytes) AS bytes FROM commits;
		FLUSH`, "")
	l.python("partition db.theirs", "append db.theirs", "append db.theirs")
	l.expect("FLUSH; SELECT * FROM totals", l.python("totals db.theirs"))
	l.python("compare db.existing", "compare ours.made")
	l.expect("SELECT id FROM theirs WHERE name LIKE 'a/%' AND day < '1970-01-01' AND d9 < 0 AND id > 2 ORDER BY id", "5\n8")
	l.vacuum("existing", "rewrote 6 data files")
	l.vacuum("made", "expired")
	l.python("compare db.existing", "compare ours.made")
	l.expect("DROP SINK existing; DROP SINK made", "")
}

// monitorExpiry has PyIceberg rewrite a file as two, and expire the snapshot that the monitor saw last.
func (l *sharedLake) monitorExpiry() {
	l.python("delete db.theirs", "expire db.theirs")
	l.expect("FLUSH; SELECT commits, files FROM totals; SELECT count(*), min(id) FROM theirs", "4|9\n8|2")
}

// followOverwrite has PyIceberg delete a row by writing its file again. Its entry for the old file names the wrong snapshot.
func (l *sharedLake) followOverwrite() {
	l.python("create db.keyed", "append db.keyed")
	l.expect(`CREATE SOURCE keyed (id BIGINT PRIMARY KEY) WITH (@ connector = 'iceberg', table = 'db.keyed', follow = true);
		CREATE MATERIALIZED VIEW kept AS SELECT id FROM keyed; FLUSH; SELECT count(*) FROM kept`, "3")
	l.python("delete db.keyed")
	l.expect("FLUSH; SELECT count(*) FROM kept", "2")
}

func (l *sharedLake) compactUpserts() {
	l.expect(`CREATE TABLE stock (item TEXT PRIMARY KEY, n INTEGER);
		CREATE SINK upserted FROM stock WITH (@ connector = 'iceberg', table = 'ours.stock', key = 'item');
		INSERT INTO stock VALUES ('a', 1), ('b', 2), ('c', 3); FLUSH;
		UPDATE stock SET n = 20 WHERE item = 'b'; DELETE FROM stock WHERE item = 'a'; FLUSH;
		CREATE SOURCE stored WITH (@ connector = 'iceberg', table = 'ours.stock');
		SELECT * FROM stored ORDER BY item`, "b|20\nc|3")
	l.vacuum("upserted", "dropped 1 delete file")
	if got, want := l.python("show ours.stock"), "['item=b n=20', 'item=c n=3']"; got != want {
		l.Errorf("got %s, want %s", got, want)
	}
}
