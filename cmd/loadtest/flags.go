package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/authzbridge/authzbridge/internal/lab/loadtest"
)

type options struct {
	scenario string
	setup    loadtest.Setup
	gateway  loadtest.Gateway
	load     loadtest.Load
	cold     float64
	json     bool
	html     string
}

func command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:  "loadtest (--scenario NAME | --url URL --tokens FILE)",
		Long: help(),
		Example: `  loadtest --scenario rolling-restart --html report.html
  loadtest --url https://api.example.com/orders --tokens tokens.txt --rate 500 --duration 1m`,
		Args: cobra.NoArgs, RunE: o.run, SilenceUsage: true, SilenceErrors: true,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.scenario, "scenario", "", "start Envoy, Redis and the bridge from this checkout, and play the scenario `NAME`")
	f.IntVar(&o.setup.Replicas, "replicas", 0, "replicas in a scenario (default 3, or 2 for replica-kill)")
	f.StringVar(&o.setup.Binary, "binary", "", "the `FILE` of the bridge in a scenario (default: build it)")
	f.StringVar(&o.gateway.URL, "url", "", "send to your own gateway at `URL`")
	f.StringVar(&o.gateway.TokenFile, "tokens", "", "`FILE` with one bearer token on each line")
	f.StringArrayVar(&o.gateway.Headers, "header", nil, "add `'Name: value'` to each request; may be repeated")
	f.IntSliceVar(&o.gateway.Statuses, "expect-status", nil, "the statuses with which your application answers (default: any 2xx)")
	f.IntVar(&o.load.Rate, "rate", 0, "requests a second (default 100; 200 in most scenarios)")
	f.DurationVar(&o.load.Duration, "duration", 0, "how long to send for (default 10s)")
	f.Float64Var(&o.cold, "cold", 0, "the `SHARE` of requests that take an unused token (default 0.05)")
	f.IntVar(&o.load.Burst, "burst", 0, "requests that arrive together, with one token (default 1)")
	f.StringSliceVar(&o.load.Methods, "methods", nil, "methods to choose from (default GET; a mix in scenarios)")
	f.IntSliceVar(&o.load.BodySizes, "body-sizes", nil, "sizes in bytes for POST, PUT and PATCH (default 100,2000,32000)")
	f.DurationVar(&o.load.Timeout, "timeout", 0, "limit on a request, redirects included (default 40s)")
	f.BoolVar(&o.json, "json", false, "print the report as one JSON object")
	f.StringVar(&o.html, "html", "", "also write the report, with a chart, to `FILE`")

	cmd.MarkFlagsOneRequired("scenario", "url")
	cmd.MarkFlagsRequiredTogether("url", "tokens")
	for _, pair := range [][]string{
		{"scenario", "url"}, {"scenario", "header"}, {"scenario", "expect-status"}, {"url", "replicas"}, {"url", "binary"},
	} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
	return cmd
}

func help() string {
	var text strings.Builder
	text.WriteString(`Send requests through a gateway at a fixed rate, and account for every one.

The exit status is 0 if the run passed, 1 if a request was dropped, damaged or
denied through no fault of its token, and 2 if the test could not run.

Scenarios:`)
	for _, s := range loadtest.Scenarios() {
		fmt.Fprintf(&text, "\n  %-16s %s", s.Name, s.About)
	}
	return text.String()
}
