package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/authzbridge/authzbridge/internal/app"
	"github.com/authzbridge/authzbridge/internal/config"
)

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate --config FILE",
		Short: "Check a configuration file",
		Long: `Check a configuration file as serve would, with its secrets and the teams' files,
without touching the network. Every problem is listed with its line, key and
remedy, and the exit status is 1 if there is any. Warnings go to standard error,
and do not change it. BridgeRoutes are not read: each has its status.`,
		Example: "  authzbridge validate --config authzbridge.yaml",
		Args:    cobra.NoArgs,
	}
	path := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, _, err := config.Load(*path, nil)
		if err != nil {
			return err
		}
		for _, warning := range cfg.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning.In(*path))
		}
		table, reports, err := app.JoinTeams(cfg.Routing, nil)
		if err != nil {
			return err
		}
		var problems []error
		for _, report := range reports {
			warn(cmd, report.Warnings)
			problems = append(problems, report.Problem)
		}
		if err := errors.Join(problems...); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s is valid (providers: %d, routes: %d)\n", *path, len(cfg.Providers), table.Len())
		return nil
	}
	return cmd
}

// warn prints each line of problems, which may be nil, as a warning.
func warn(cmd *cobra.Command, problems error) {
	if problems == nil {
		return
	}
	for line := range strings.SplitSeq(problems.Error(), "\n") {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", line)
	}
}
