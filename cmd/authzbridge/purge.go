package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/authzbridge/authzbridge/internal/app"
	"github.com/authzbridge/authzbridge/internal/config"
)

func purgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge --config FILE (--subject SUB | --token-file FILE | --all)",
		Short: "End a person's sessions, or drop cached tokens, on every replica",
		Long: `Drop cached tokens from Redis and from every replica's memory, so that the next
request asks the provider again. Use it after revoking a token there. Only
--subject ends browser sessions too.`,
		Example: `  authzbridge purge --config authzbridge.yaml --subject 4f1c2a9e
  authzbridge purge --config authzbridge.yaml --token-file revoked.txt
  authzbridge purge --config authzbridge.yaml --all`,
		Args: cobra.NoArgs,
	}
	path := configFlag(cmd)
	subject := cmd.Flags().String("subject", "", "end the sessions, and drop the tokens, whose sub claim is `SUB`")
	issuer := cmd.Flags().String("issuer", "", "limit --subject to the issuer at `URL` (default any)")
	tokenFile := cmd.Flags().String("token-file", "", "drop what is cached for the caller's token in `FILE` (- for standard input)")
	all := cmd.Flags().Bool("all", false, "drop every token")
	cmd.MarkFlagsOneRequired("subject", "token-file", "all")
	cmd.MarkFlagsMutuallyExclusive("subject", "token-file", "all")
	cmd.MarkFlagsMutuallyExclusive("issuer", "token-file", "all")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, _, err := config.Load(*path, nil)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("subject") {
			return purgeSubject(cmd, cfg, strings.TrimSpace(*issuer), strings.TrimSpace(*subject))
		}
		var token string
		if !*all {
			if token, err = readToken(cmd, *tokenFile); err != nil {
				return err
			}
		}
		purged, err := app.Purge(cmd.Context(), cfg, token)
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "entries purged: %d\n", purged)
		}
		return err
	}
	return cmd
}

func purgeSubject(cmd *cobra.Command, cfg *config.Config, issuer, subject string) error {
	if subject == "" || issuer == "" && cmd.Flags().Changed("issuer") {
		return errors.New("--subject and --issuer cannot be empty; give the sub and iss claims as the provider's tokens have them")
	}
	if err := app.PurgeSubject(cmd.Context(), cfg, issuer, subject); err != nil {
		return err
	}
	// Redis holds no subject, so there is no count, and a mistyped one cannot be noticed.
	fmt.Fprintf(cmd.OutOrStdout(), "ended every session and cached token whose sub claim is exactly %q\n", subject)
	return nil
}
