package main

import (
	"encoding/base64"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/authzbridge/authzbridge/internal/base/seal"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen",
		Short:   "Print a new key",
		Long:    "Print a new random key for the keys setting. Every replica needs the same keys.",
		Example: "  export BRIDGE_KEY=$(authzbridge keygen)",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), base64.StdEncoding.EncodeToString(seal.NewKey()))
			return err
		},
	}
}
