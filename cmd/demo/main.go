// Command demo shows the problem and the cure, hop by hop, behind real Envoy.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const config = `
publicScheme: http
providers:
  kanidm: {preset: kanidm, issuer: "$ISSUER", clientId: app}
  people: {issuer: "%s", clientId: app, clientSecret: "%s"}
routes:
  - {name: orders, hosts: [127.0.0.1], exchange: {provider: kanidm, scopes: [read]}}
  - {name: wiki, hosts: [127.0.0.1], pathPrefix: /wiki, login: {provider: people, scopes: [profile, offline_access]}}
`

func main() {
	keep := flag.Bool("keep", false, "leave it running, and print things to try")
	binary := flag.String("binary", "", "the `FILE` of the bridge (default: build it)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *keep)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string, keep bool) error {
	fmt.Println("Starting Envoy, an identity provider, an application and the bridge.")
	control, err := rig.Start(rig.Options{Inline: true})
	if err != nil {
		return err
	}
	defer control.Close()
	if binary == "" {
		fmt.Println("Compiling the bridge, which takes minutes the first time.")
		binary, err = rig.Build(control.Dir)
	} else {
		binary, err = filepath.Abs(binary) // the rig runs it from another directory
	}
	if err != nil {
		return err
	}
	r, err := rig.Start(rig.Options{Binary: binary, Prepare: addLogin})
	if err != nil {
		return err
	}
	defer r.Close()

	fmt.Println("\nEnvoy gives a Check 200 ms. The provider, a stand-in for Kanidm, takes 330 ms.")
	for i, s := range steps(control, r) {
		if err := s.show(i + 1); err != nil {
			return err
		}
	}
	fmt.Println("\nAll four came out right.")
	if keep {
		suggest(r)
		<-ctx.Done()
	}
	return nil
}

func suggest(r *rig.Rig) {
	fmt.Printf(`
It is still running. Ctrl-C stops it. Try:

  TOKEN=%[1]s
  curl -iL -H "Authorization: Bearer $TOKEN" %[2]s/orders    # cold: two redirects, then 200
  curl -i -H "Authorization: Bearer $TOKEN" %[2]s/orders     # warm: 200
  curl -i -H "Authorization: Bearer nonsense" %[2]s/orders   # 401, with a code
  curl http://%[3]s/readyz

In a browser, open %[2]s/wiki and log in as %[4]s with the password %[5]s.
`, r.Provider.APIToken("you"), r.URL(), r.Bridges()[0].Admin, idp.ZitadelUser, idp.ZitadelPassword)
}
