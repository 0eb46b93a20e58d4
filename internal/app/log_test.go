package app

import (
	"bytes"
	"fmt"
	"io"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestALogThatNobodyReadsBlocksNothingAndLosesOnlyWholeLines(t *testing.T) {
	const lines = 3 * maxLogBacklog >> 10
	line := append(bytes.Repeat([]byte{'x'}, 1023), '\n')
	reader, stuck := io.Pipe()
	dropped := 0
	w := newLogWriter(stuck)

	for range lines {
		if _, err := w.countingLosses(func() { dropped++ }).Write(line); err != nil {
			t.Fatal(err)
		}
	}

	go func() {
		w.close()
		<-w.done
		stuck.Close()
	}()
	if written, _ := io.ReadAll(reader); dropped == 0 || !bytes.Equal(written, bytes.Repeat(line, lines-dropped)) {
		t.Errorf("%d lines were dropped, and %d bytes written", dropped, len(written))
	}
}

// fullDisk takes room bytes, and refuses the rest.
type fullDisk struct{ room int }

func (d *fullDisk) Write(text []byte) (int, error) {
	n := min(len(text), d.room)
	if d.room -= n; n < len(text) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestEachLineThatTheOutputRefusesIsCountedByItsKind(t *testing.T) {
	var logs, audits int
	w := newLogWriter(&fullDisk{room: len("first\nsecond\nth")})
	log, audit := w.countingLosses(func() { logs++ }), w.countingLosses(func() { audits++ })
	fmt.Fprintln(audit, "first")
	fmt.Fprintln(log, "second")
	fmt.Fprintln(audit, "third")
	fmt.Fprintln(audit, "fourth")
	fmt.Fprintln(log, "fifth")
	w.close()
	if <-w.done; logs != 1 || audits != 2 {
		t.Errorf("lost %d log lines and %d audit lines, want 1 and 2", logs, audits)
	}
}
