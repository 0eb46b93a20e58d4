// Command authzbridge swaps callers' tokens behind a gateway's authorization hook.
package main

import (
	"fmt"
	"os"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
)

func main() {
	// Redis's health is reported through the gates, once, and not by the library at every failure.
	logging.Disable()

	root := &cobra.Command{
		Use:   "authzbridge",
		Short: "Exchange tokens behind Envoy's ext_authz hook without dropping a request",
		Long: `authzbridge answers a gateway's authorization checks. It swaps each caller's token
for one minted for the application (RFC 8693), and it answers inside the
gateway's time limit even when the identity provider is slower than that.`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(serveCommand(), validateCommand(), schemaCommand(), wiringCommand(), doctorCommand(), purgeCommand(), keygenCommand(), versionCommand())
	for _, cmd := range root.Commands() {
		refuseRepeats(cmd)
	}

	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
