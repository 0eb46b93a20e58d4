package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/authzbridge/authzbridge/internal/config/spec"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the configuration file's JSON Schema",
		Long: `Print the JSON Schema of the configuration file, with which an editor completes and
explains keys, and marks mistyped ones. validate checks more: that the values can work.`,
		Example: "  authzbridge schema > authzbridge.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetIndent("", "  ")
			return out.Encode(spec.Schema())
		},
	}
}
