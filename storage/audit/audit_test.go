package audit

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/millrace-sql/millrace/storage/kv"
)

func TestRingsAndInterruptions(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := kv.Open("", slog.New(slog.DiscardHandler))
	check(err)
	defer store.Close()
	var log *Log
	reopen := func() {
		log, err = Open(store)
		check(err)
		log.privileged.kept, log.others.kept = 3, 2
	}
	expect := func(want string) {
		t.Helper()
		entries, err := log.Entries()
		check(err)
		got := ""
		for _, e := range entries {
			got += fmt.Sprintf("%d:%s ", e.ID, e.Outcome)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	reopen()
	check(log.End(&Entry{Privileged: true, Outcome: OK}))
	check(log.Begin(&Entry{Privileged: true}))
	for range 10 {
		check(log.End(&Entry{Outcome: Refused}))
	}
	expect("1:ok 2:running 11:refused 12:refused ")

	reopen()
	slow := &Entry{Privileged: true}
	check(log.Begin(slow))
	expect("1:ok 2:interrupted 11:refused 12:refused 13:running ")
	for range 3 {
		check(log.End(&Entry{Privileged: true, Outcome: OK}))
	}
	slow.Outcome = Failed
	check(log.End(slow))
	expect("11:refused 12:refused 14:ok 15:ok 16:ok ")
}
