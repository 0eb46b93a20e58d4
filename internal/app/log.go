package app

import (
	"bytes"
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	maxLogBacklog   = 4 << 20
	logFlushTimeout = time.Second
)

func newLogger(w io.Writer, text bool, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if text {
		return slog.New(slog.NewTextHandler(w, options))
	}
	return slog.New(slog.NewJSONHandler(w, options))
}

// logWriter never blocks, so that a stuck log collector cannot make a Check miss its budget. It counts
// the lines that it drops past a bounded backlog, and those that the output refuses.
type logWriter struct {
	wake chan struct{}
	done chan struct{}

	mu      sync.Mutex
	backlog logBatch
	closed  bool
}

type logBatch struct {
	text  bytes.Buffer
	lines []logLine
}

type logLine struct {
	end     int
	dropped func()
}

func newLogWriter(out io.Writer) *logWriter {
	w := &logWriter{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		var batch logBatch
		for range w.wake {
			w.mu.Lock()
			batch, w.backlog = w.backlog, batch
			w.mu.Unlock()
			written, _ := out.Write(batch.text.Bytes()) // the count is the only place to report it
			for _, line := range batch.lines {
				if line.end > written {
					line.dropped()
				}
			}
			batch.text.Reset()
			batch.lines = batch.lines[:0]
		}
	}()
	return w
}

// countingLosses returns a writer of whole lines, which calls dropped for each that is lost.
func (w *logWriter) countingLosses(dropped func()) io.Writer { return lineWriter{w, dropped} }

type lineWriter struct {
	*logWriter
	dropped func()
}

func (w lineWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || w.backlog.text.Len()+len(line) > maxLogBacklog {
		w.dropped()
		return len(line), nil
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
	w.backlog.lines = append(w.backlog.lines, logLine{w.backlog.text.Len() + len(line), w.dropped})
	return w.backlog.text.Write(line)
}

func (w *logWriter) close() {
	w.mu.Lock()
	w.closed = true
	close(w.wake)
	w.mu.Unlock()
	select {
	case <-w.done:
	case <-time.After(logFlushTimeout):
	}
}
