package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/internal/doctor"
)

// exitUnhealthy differs from the 1 of any command that cannot run.
const exitUnhealthy = 2

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor --config FILE [--url URL] [--token-file FILE]",
		Short: "Find what is wrong, and say how to mend it",
		Long: `Check the four readiness gates, time a real exchange against the budget, and send
a GET through the gateway hop by hop. The gates are those of the running bridge
if one answers at listen.admin, and are otherwise tried from this machine.

With --url it also asks that gateway for every protected host and prefix with no
credential, and fails if the bridge is not asked. It tries reads first, and then
writes, each with no body and to a path that does not exist.

The token goes to one route's provider and to the origin of --url, and is never
printed. The exit status is 0 if no check failed, 2 if one did, and 1 if the
checks could not be run.`,
		Example: `  authzbridge doctor --config authzbridge.yaml
  authzbridge doctor --config authzbridge.yaml --url https://api.example.com/ --token-file token.txt`,
		Args: cobra.NoArgs,
	}
	var opts doctor.Options
	flags, path := cmd.Flags(), configFlag(cmd)
	gateway := flags.String("url", "", "a protected `URL` behind the gateway")
	tokenFile := flags.String("token-file", "", "a caller's token, in `FILE` (- for standard input)")
	admin := flags.String("admin", "", "the `URL` of a running bridge's admin listener (default listen.admin)")
	caFile := flags.String("ca-file", "", "trust the CA in `FILE` for --url and --admin")
	asJSON := flags.Bool("json", false, "print the report as JSON")
	flags.StringVar(&opts.Host, "host", "", "the `NAME` to ask the gateway for, if not that in --url")
	flags.StringVar(&opts.Route, "route", "", "exchange the token for the route `NAME` (default that of --url)")
	flags.DurationVar(&opts.Timeout, "timeout", 15*time.Second, "how long each step may wait")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var urlErr, adminErr, tokenErr, caErr, timeoutErr error
		opts.ConfigPath = *path
		opts.URL, urlErr = urlFlag("url", *gateway)
		opts.Admin, adminErr = urlFlag("admin", *admin)
		if flags.Changed("token-file") {
			opts.Token, tokenErr = readToken(cmd, *tokenFile)
		}
		if opts.Roots, caErr = (config.TLSFiles{CAFile: *caFile}).Pool(); caErr != nil {
			caErr = fmt.Errorf("--ca-file: %w", caErr)
		}
		if opts.Timeout <= 0 {
			timeoutErr = errors.New("--timeout must be positive, such as 15s")
		}
		if err := errors.Join(urlErr, adminErr, tokenErr, caErr, timeoutErr); err != nil {
			return err
		}
		return runDoctor(cmd, opts, *asJSON)
	}
	return cmd
}

func runDoctor(cmd *cobra.Command, opts doctor.Options, asJSON bool) error {
	checklist, document := cmd.OutOrStdout(), io.Discard
	if asJSON {
		checklist, document = document, checklist
	}
	opts.Progress = doctor.NewPrinter(checklist)
	report, err := doctor.Run(cmd.Context(), opts)
	if err != nil {
		return err
	}
	opts.Progress.Summary(report)

	encoder := json.NewEncoder(document)
	encoder.SetIndent("", "  ")
	if err = encoder.Encode(report); err == nil && !report.Healthy {
		os.Exit(exitUnhealthy)
	}
	return err
}

// urlFlag returns nil for an empty value. Its error does not quote the value, which may hold a secret.
func urlFlag(name, value string) (*url.URL, error) {
	if value == "" {
		return nil, nil
	}
	u, err := url.Parse(value)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return nil, fmt.Errorf("--%s must be an http:// or https:// URL with a host, and no user or password", name)
	}
	return u, nil
}
