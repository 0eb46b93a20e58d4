// Command bench measures the figures of docs/performance.md, and fails if one misses its target.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/authzbridge/authzbridge/internal/lab/bench"
)

func main() {
	opts := bench.Options{Out: os.Stdout, Progress: os.Stderr}
	flag.StringVar(&opts.Binary, "binary", "bin/authzbridge", "the bridge, from make build")
	flag.Float64Var(&opts.Scale, "scale", 1, "shorten every run to this share, and judge no target")
	flag.StringVar(&opts.Chart, "chart", "", "write the chart of the capacity figure to this SVG file")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: bench [flags] [FIGURE...]\n\nFigures: %s\n\n", strings.Join(bench.Names(), " "))
		flag.PrintDefaults()
	}
	flag.Parse()
	opts.Figures = flag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends it at once
	var err error
	if opts.Binary, err = filepath.Abs(opts.Binary); err == nil {
		err = bench.Run(ctx, opts)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
