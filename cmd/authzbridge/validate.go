package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/authzbridge/authzbridge/internal/config"
)

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate --config FILE",
		Short: "Check a configuration file",
		Long: `Check a configuration file as serve would, its secrets included, without touching
the network. Every problem is listed with its line, key and remedy, and the exit
status is 1 if there is any. Warnings go to standard error, and do not change it.`,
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
		fmt.Fprintf(cmd.OutOrStdout(), "%s is valid (providers: %d, routes: %d)\n", *path, len(cfg.Providers), len(cfg.Routes))
		return nil
	}
	return cmd
}
