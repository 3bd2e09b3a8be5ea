//go:build services

package httpapi

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// browser is a tab of Chromium, driven by the DevTools protocol over a pair of pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *bufio.Reader
	session  string
	sent     int64
	// requested has the URL of each request, and complaints each uncaught exception and breach of the page's policy.
	requested, complaints []string
}

func (b *browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func openBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	b := &browser{t: t}
	cmd := exec.Command(path, "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(), "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root otherwise
	}
	theirIn, commands, err := os.Pipe()
	b.must(err)
	answers, theirOut, err := os.Pipe()
	b.must(err)
	// With a pipe for its errors, Wait also waits for its children, which would still write to the profile.
	var printed strings.Builder
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = []*os.File{theirIn, theirOut}, &printed, time.Minute
	b.must(cmd.Start())
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		commands.Close() // which makes it quit
		defer answers.Close()
		defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); err != nil {
			t.Logf("chromium: %v\n%s", err, &printed)
		}
	})
	b.must(answers.SetReadDeadline(time.Now().Add(5 * time.Minute)))
	b.commands, b.answers = commands, bufio.NewReader(answers)
	tab := b.call("Target.createTarget", fields{"url": "about:blank"}).Get("targetId").Str
	b.session = b.call("Target.attachToTarget", fields{"targetId": tab, "flatten": true}).Get("sessionId").Str
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(domain+".enable", fields{})
	}
	return b
}

type fields map[string]any

// send returns the answer to a command, and takes note of the events that come before it.
func (b *browser) send(method string, params fields) gjson.Result {
	b.t.Helper()
	b.sent++
	command := fields{"id": b.sent, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, err := json.Marshal(command)
	b.must(err)
	_, err = b.commands.Write(append(text, 0))
	b.must(err)
	for {
		line, err := b.answers.ReadString(0)
		b.must(err)
		message := gjson.Parse(strings.TrimSuffix(line, "\x00"))
		switch event := message.Get("method").Str; {
		case message.Get("id").Int() == b.sent:
			return message
		case event == "Network.requestWillBeSent":
			b.requested = append(b.requested, message.Get("params.request.url").Str)
		case event == "Runtime.exceptionThrown", message.Get("params.entry.source").Str == "security":
			b.complaints = append(b.complaints, message.Get("params").Raw)
		}
	}
}

func (b *browser) call(method string, params fields) gjson.Result {
	b.t.Helper()
	answer := b.send(method, params)
	if failure := answer.Get("error"); failure.Exists() {
		b.t.Fatalf("%s: %s", method, failure)
	}
	return answer.Get("result")
}

// evaluate returns the value of JavaScript, which is empty if that fails, as it may while a document loads.
func (b *browser) evaluate(script string) string {
	b.t.Helper()
	return b.send("Runtime.evaluate", fields{"expression": script}).Get("result.result.value").String()
}

// await returns when JavaScript has the wanted value.
func (b *browser) await(script, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if got := b.evaluate(script); got == want {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%s is %q, want %q\n%s\n%s", script, got, want, b.complaints, b.evaluate("document.body.innerText"))
		}
	}
}

// awaitText returns when the elements that are shown and match a selector have the wanted texts.
func (b *browser) awaitText(selector string, want ...string) {
	b.t.Helper()
	b.await("[...document.querySelectorAll(`"+selector+"`)].filter(e => e.checkVisibility()).map(e => e.textContent).join('|')", strings.Join(want, "|"))
}

// enter types text where the focus is, and presses Enter.
func (b *browser) enter(text string) {
	b.t.Helper()
	if text != "" {
		b.call("Input.insertText", fields{"text": text})
	}
	b.call("Input.dispatchKeyEvent", fields{"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13})
	b.call("Input.dispatchKeyEvent", fields{"type": "keyUp", "key": "Enter", "windowsVirtualKeyCode": 13})
}
