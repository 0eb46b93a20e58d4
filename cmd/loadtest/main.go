// Command loadtest sends requests through a gateway at a fixed rate, and fails if any is dropped.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/authzbridge/authzbridge/internal/lab/loadtest"
)

// The exit statuses.
const (
	failed      = 1
	couldNotRun = 2
)

var errFailed = errors.New("the run failed")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends it at once
	switch err := command().ExecuteContext(ctx); {
	case errors.Is(err, errFailed):
		os.Exit(failed)
	case err != nil:
		fmt.Fprintln(os.Stderr, "loadtest:", err)
		os.Exit(couldNotRun)
	}
}

func (o *options) run(cmd *cobra.Command, _ []string) error {
	if cmd.Flags().Changed("cold") {
		o.load.Cold = &o.cold
	}
	report, err := o.measure(cmd)
	if err != nil {
		return err
	}

	write := report.WriteText
	if o.json {
		write = report.WriteJSON
	}
	if err := errors.Join(write(cmd.OutOrStdout()), writePage(o.html, report)); err != nil {
		return err
	}
	if !report.Passed {
		return errFailed
	}
	return nil
}

func (o *options) measure(cmd *cobra.Command) (*loadtest.Report, error) {
	if cmd.Flags().Changed("url") {
		return o.gateway.Run(cmd.Context(), o.load, cmd.ErrOrStderr())
	}
	scenario, err := loadtest.FindScenario(o.scenario)
	if err != nil {
		return nil, err
	}
	return scenario.Run(cmd.Context(), o.setup, o.load, cmd.ErrOrStderr())
}

func writePage(path string, report *loadtest.Report) error {
	if path == "" {
		return nil
	}
	page, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(report.WriteHTML(page), page.Close())
}
