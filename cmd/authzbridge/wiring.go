package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/authzbridge/authzbridge/internal/app"
	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/internal/config/teams"
	"github.com/authzbridge/authzbridge/internal/wiring"
)

func wiringCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wiring --config FILE --gateway NAME [--mode MODE]",
		Short: "Print the gateway's side of a configuration",
		Long: `Print the manifests or the file that put a gateway in front of the bridge, to
match a configuration's hosts, headers, CORS and check.budget, the teams' files
included. Print them again when those change. No secret is read, and warnings go
to standard error.

On Cilium, take --mode hold unless you have a reason not to.`,
		Example: `  authzbridge wiring --config authzbridge.yaml --gateway cilium --mode hold --app shop:8000 | kubectl apply -f -
  authzbridge wiring --config authzbridge.yaml --gateway nginx >nginx.conf`,
		Args: cobra.NoArgs,
	}
	var opts wiring.Options
	flags, path := cmd.Flags(), configFlag(cmd)
	flags.StringVar(&opts.Gateway, "gateway", "", "the gateway's `NAME` (required): "+strings.Join(wiring.Gateways(), ", "))
	flags.StringVar(&opts.Mode, "mode", "", "the `MODE` of cilium and envoy: grpc (default), hold or mixed")
	flags.StringVar(&opts.App, "app", "", "the application's Service or host, as `NAME:PORT` (default orders:80, or 127.0.0.1:3000)")
	flags.Uint16Var(&opts.AppGRPCPort, "app-grpc-port", 0, "add a rule that sends gRPC calls to this `PORT` of the application")
	flags.BoolVar(&opts.AppHTTP2, "app-http2", false, "say that cilium may speak HTTP/2 to the port in --app")
	flags.StringVar(&opts.Bridge, "bridge", "", "the bridge's Service or host, as `[NAMESPACE/]NAME` (default authzbridge, or the host in listen)")
	flags.StringVar(&opts.Listen, "listen", "", "the `ADDRESS` that envoy, caddy or nginx listens on (default 127.0.0.1:10000)")
	flags.StringVar(&opts.Admin, "admin", "", "the `ADDRESS` of envoy's admin listener, or off (default 127.0.0.1:9901)")
	flags.StringVar(&opts.Outbound, "outbound", "", "the loopback `ADDRESS` at which envoy takes calls for outbound routes (default 127.0.0.1:10001)")
	flags.StringSliceVar(&opts.Upstreams, "upstream", nil, "where envoy sends an outbound host's calls, as `HOST=NAME:PORT` (default port 80 of the host); may be repeated")
	flags.StringVar(&opts.Parent, "parent", "", "the Gateway object, as `[NAMESPACE/]NAME` (default main)")
	flags.StringSliceVar(&opts.ParentPorts, "parent-port", nil, "each `PORT[:POD_PORT]` of an istio Gateway to attach to and protect (default 443)")
	flags.StringSliceVar(&opts.Hosts, "host", nil, "print manifests only for this `HOST` of the routes; may be repeated")
	flags.BoolVar(&opts.MeshConfig, "mesh-config", false, "print istio's extension provider in place of the manifests")
	cobra.CheckErr(cmd.MarkFlagRequired("gateway"))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		outline, err := config.LoadOutline(*path)
		if err != nil {
			return err
		}
		var reports []teams.Report
		if outline.Routes, reports, err = app.JoinTeams(outline.Routing, nil); err != nil {
			return err
		}
		for _, report := range reports { // what a refused file covers is still sent to the bridge
			warn(cmd, report.Problem)
		}
		opts.Command = commandLine(cmd)
		file, warnings, err := wiring.Render(outline, opts)
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
		}
		_, err = cmd.OutOrStdout().Write(file)
		return err
	}
	return cmd
}

// commandLine leaves out the configuration's path, so that the output is the same on every machine.
func commandLine(cmd *cobra.Command) string {
	line := cmd.CommandPath() + " --config FILE"
	cmd.Flags().Visit(func(f *pflag.Flag) {
		value := f.Value.String()
		if list, ok := f.Value.(pflag.SliceValue); ok {
			value = strings.Join(list.GetSlice(), ",")
		}
		if f.Name != "config" {
			line += " --" + f.Name + "=" + value
		}
	})
	return line
}
