//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestANamedPipeIsReadAsRowsArrive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	p := newProcess(t, "-c", "COPY (SELECT n * 2 FROM '"+path+"') TO STDOUT")
	p.must(syscall.Mkfifo(path, 0o600))
	stderr := p.startPiped()
	fifo, err := os.OpenFile(path, os.O_WRONLY, 0)
	p.must(err)
	defer fifo.Close()
	write := func(text string) {
		_, err := fifo.WriteString(text)
		p.must(err)
	}
	write(`{"n": 1}` + "\n" + `{"n"`)
	p.expect("2\n")
	write(": 2}\n")
	p.expect("4\n")
	p.must(p.out.Close())
	write(`{"n": 3}` + "\n")
	if p.expectStatus(141); stderr.Len() > 0 {
		t.Errorf("stderr %q", stderr)
	}
}

func TestCopyOnATerminal(t *testing.T) {
	p := newProcess(t)
	typeKeys := startOnTerminal(p, 200)
	p.expect("millrace=> ")
	typeKeys("CREATE TABLE t (n INT); COPY t FROM STDIN;\r")
	p.expect("Enter the data", ">> ")
	typeKeys("1\r")
	p.expect("\n", ">> ")
	typeKeys("\x03")
	p.expect("canceling statement", "millrace=> ")
	typeKeys("COPY t FROM STDIN;\r")
	p.expect(">> ")
	typeKeys("333\r333\r\\.\r")
	p.expect("COPY 2", "millrace=> ")
	typeKeys("SELECT sum(n) FROM t;\r")
	p.expect("666", "millrace=> ")
	typeKeys("\x04")
	p.expectStatus(0)
}
