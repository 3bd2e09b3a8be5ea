package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
)

func appendTo(t *testing.T, path, content string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	must(t, err)
	_, err = f.WriteString(content)
	must(t, errors.Join(err, f.Close()))
}

func follow(t *testing.T, path string, request connector.Request) *consumer {
	t.Helper()
	request.Live = true
	c, err := open(t, "s text", request, "path="+path, "follow=true")
	must(t, err)
	c.reader.(*follower).grace = time.Hour
	return c
}

// catchUp reads all that there is, and returns the new rows between spaces.
func (c *consumer) catchUp() string {
	c.t.Helper()
	f := c.reader.(*follower)
	f.nextPoll, f.nextListing, f.caughtUp = time.Time{}, time.Time{}, false
	c.rows = nil
	for {
		kind, err := c.step()
		if must(c.t, err); kind == connector.CaughtUp {
			return strings.Join(connectortest.Texts(c.rows), " ")
		}
	}
}

// TestFollow runs scripts of changes to files. After "=" come the rows that are then new.
func TestFollow(t *testing.T) {
	for title, script := range map[string][]string{
		"half a line":     {"a.log", "+ a.log 1\n2", "= 1", "+ a.log 2", "=", "+ a.log \n", "= 22"},
		"half a record":   {"a.csv", "+ a.csv n,", "=", "+ a.csv s\n1,\"x\n", "=", "+ a.csv y\"", "=", "+ a.csv \n", "= x\ny"},
		"new files":       {"*.log", "=", "+ b.log 1\n", "= 1", "+ a.log 2\n", "+ _c.log 3\n", "= 2", "mv _c.log c.log", "= 3"},
		"truncation":      {"a.log", "+ a.log 1\n2\n", "= 1 2", "> a.log 3\n", "= 3", "> a.log 4\n5\n6\n", "= 4 5 6"},
		"new header":      {"a.csv", "+ a.csv s,n\na,1\n", "= a", "> a.csv n,s\n", "=", "> a.csv n;x;s\n1;2;b\n", "= b"},
		"deletion":        {"a.log", "+ a.log 1\n", "= 1", "+ a.log 2\n", "rm a.log", "= 2", "open 0", "+ a.log 3\n", "= 3"},
		"rotation":        {"a.log", "+ a.log 1\n", "= 1", "+ a.log 2\n3", "mv a.log old", "+ a.log 4\n", "= 2 4", "+ old 3\n5", "= 33", "expire", "= 5", "open 1"},
		"rotation within": {"a.log*", "+ a.log 1\n", "= 1", "+ a.log 2\n", "mv a.log a.log.1", "+ a.log 3\n", "= 2 3", "open 1", "restart", "=", "open 1", "+ a.log.1 4\n", "= 4"},
		"rotation while stopped": {"a.log", "+ a.log 1\n", "= 1", "+ a.log 2\n", "mv a.log old", "+ a.log 3\n", "restart", "= 2 3", "open 1",
			"restart", "+ a.log 4\n", "= 4"},
		"truncation while stopped":   {"a.log", "+ a.log 1\n", "= 1", "> a.log 2\n3\n", "restart", "= 2 3"},
		"half a line while stopped":  {"a.log", "+ a.log 1\n2", "= 1", "restart", "=", "+ a.log 2", "restart", "+ a.log \n", "= 22"},
		"new files while stopped":    {"*.log", "+ b.log 1\n", "= 1", "+ a.log 2\n", "+ b.log 3\n", "restart", "= 2 3"},
		"copytruncate":               {"a.log", "+ a.log 1\n", "= 1", "+ a.log 2\n", "cp a.log a.log.1", "> a.log 3\n", "= 2 3", "restart", "=", "+ a.log 4\n", "= 4"},
		"copytruncate, all read":     {"a.log", "+ a.log 1\n", "= 1", "cp a.log a.log.1", "> a.log ", "=", "restart", "=", "+ a.log 2\n", "= 2", "restart", "="},
		"copytruncate while stopped": {"a.log", "+ a.log 1\n", "= 1", "+ a.log 2\n", "cp a.log a.log-20240501", "> a.log 3\n", "restart", "= 2 3", "restart", "="},
		"copytruncate within":        {"a.log*", "+ a.log 1\n", "= 1", "+ a.log 2\n", "cp a.log a.log.1", "> a.log 3\n", "restart", "= 2 3", "restart", "="},
		"a copy alone":               {"a.log", "+ a.log 1\n", "= 1", "cp a.log a.log.1", "restart", "="},
		"being compressed":           {"a.log", "+ a.log 1\n", "= 1", "+ a.log 2\n", "mv a.log a.log.1", "cp a.log.1 a.log.1.gz", "restart", "= 2"},
		"compressed while stopped":   {"a.log", "+ a.log.2.gz junk", "+ a.log 1\n", "= 1", "+ a.log 2\n", "cp a.log a.log.1.gz", "rm a.log", "+ a.log 3\n", "restart", "= 2 3", "restart", "="},
		"rotations while stopped": {"a.log", "+ a.log 1\n", "= 1", "+ a.log.9 0\n", "+ a.log 2\n2\n", "mv a.log a.log.3", "+ a.log.2 3\n3\n", "+ a.log.1 4\n4\n", "+ a.log.bak 0\n",
			"+ a.log 5\n", "restart", "= 2 2 3 3 4 4 5", "restart", "="},
		"restored copy": {"a.log", "+ a.log 1\n", "= 1", "+ copy 1\n2\n", "mv copy a.log", "restart", "= 2"},
	} {
		t.Run(title, func(t *testing.T) {
			t.Chdir(t.TempDir())
			c := follow(t, script[0], connector.Request{})
			for i, step := range script[1:] {
				command, argument, _ := strings.Cut(step, " ")
				path, rest, _ := strings.Cut(argument, " ")
				got := argument
				switch command {
				case "+":
					appendTo(t, path, rest)
				case ">":
					write(t, path, rest)
				case "mv":
					must(t, os.Rename(path, rest))
				case "cp":
					content, err := os.ReadFile(path)
					must(t, err)
					write(t, rest, string(content))
				case "rm":
					must(t, os.Remove(path))
				case "expire":
					c.reader.(*follower).grace = 0
				case "restart":
					c = follow(t, script[0], connector.Request{Positions: c.positions, ChunkBytes: 2})
				case "open":
					got = fmt.Sprint(len(c.lines))
				case "=":
					got = c.catchUp()
				}
				// The clock of a file system is too coarse to tell the steps apart.
				if at := time.Unix(int64(i), 0); command == "+" || command == ">" {
					must(t, os.Chtimes(path, at, at))
				} else if command == "cp" {
					must(t, os.Chtimes(rest, at, at))
				}
				if got != argument {
					t.Fatalf("step %d, %q: got %q", i+1, step, got)
				}
			}
		})
	}
}

func TestFollowTakesTurns(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.log", "a\na\na\n")
	write(t, "b.log", "b\nb\n")
	if got := follow(t, ".", connector.Request{ChunkBytes: 2}).catchUp(); got != "a b a b a" {
		t.Errorf("got %q", got)
	}
}

func TestFollowWaitsForTheRestOfACompressedFile(t *testing.T) {
	t.Chdir(t.TempDir())
	c := follow(t, ".", connector.Request{})
	var got []string
	for _, b := range compress(t, ".gz", "one\ntwo\nthree") {
		appendTo(t, "a.log.gz", string([]byte{b}))
		got = append(got, strings.Fields(c.catchUp())...)
	}
	if fmt.Sprint(got) != "[one two three]" {
		t.Errorf("got %q", got)
	}
}

func TestFollowManyFilesWithFewDescriptors(t *testing.T) {
	t.Chdir(t.TempDir())
	const files = 3 * maxOpenFiles
	for i := range files {
		write(t, fmt.Sprintf("%03d.log", i), "x\n")
	}
	for i := range 3 * maxOpenCompressed {
		write(t, fmt.Sprintf("%d.log.gz", i), "y\ny\n")
	}
	c := follow(t, ".", connector.Request{ChunkBytes: 2})
	if got := c.catchUp(); strings.Count(got, "x") != files || strings.Count(got, "y") != 6*maxOpenCompressed {
		t.Errorf("got %q", got)
	}
	appendTo(t, "000.log", "late\n")
	must(t, os.Rename("000.log", "_rotated"))
	if got := c.catchUp(); got != "late" {
		t.Errorf("a closed file that was rotated gave %q", got)
	}
	if held := len(c.reader.(*follower).handles.holders); held > maxOpenFiles {
		t.Errorf("%d files are open", held)
	}
}

// TestFollowAWriterThatRotates races a writer, and restarts the reader now and then.
func TestFollowAWriterThatRotates(t *testing.T) {
	for _, pattern := range []string{"a.log", "a.log*"} {
		t.Chdir(t.TempDir())
		const generations, linesEach = 8, 50
		write(t, "a.log", "")
		c := follow(t, pattern, connector.Request{ChunkBytes: 64})
		c.catchUp()
		seen := map[string]int{}
		for generation := range generations {
			written := make(chan error, 1)
			go func() { written <- writeAndRotate(generation, linesEach) }()
			for done := false; !done; {
				select {
				case err := <-written:
					must(t, err)
					done = true
				default:
				}
				for _, line := range strings.Fields(c.catchUp()) {
					seen[line]++
				}
			}
			if generation%3 == 2 {
				c = follow(t, pattern, connector.Request{Positions: c.positions})
				if again := c.catchUp(); again != "" {
					t.Fatalf("%s: a restart gave %q", pattern, again)
				}
			}
		}
		for n := range generations * linesEach {
			if count := seen[fmt.Sprintf("<%d>", n)]; count != 1 {
				t.Fatalf("%s: line %d was read %d times", pattern, n, count)
			}
		}
	}
}

// writeAndRotate writes lines in halves, and goes on for a while after it has renamed the file.
func writeAndRotate(generation, lines int) error {
	f, err := os.OpenFile("a.log", os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for i := range lines {
		_, first := fmt.Fprintf(f, "<%d", generation*lines+i)
		if i == lines/2 {
			err = errors.Join(err, os.Rename("a.log", fmt.Sprint("a.log.", generation)), os.WriteFile("a.log", nil, 0o644))
		}
		_, second := f.WriteString(">\n")
		err = errors.Join(err, first, second)
	}
	return errors.Join(err, f.Close())
}

func TestFollowWakesForAnAppendAndForCancellation(t *testing.T) {
	t.Chdir(t.TempDir())
	c := follow(t, "a.log", connector.Request{})
	c.catchUp()
	appendTo(t, "a.log", "x\n")
	for len(c.rows) == 0 {
		_, err := c.step()
		must(t, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.reader.Next(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
