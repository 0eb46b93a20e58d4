// Command demo shows the problem and the cure, hop by hop, behind real Envoy.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strings"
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
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *keep)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, keep bool) error {
	fmt.Println("Envoy gives a Check 200 ms. The provider, a stand-in for Kanidm, takes 330 ms.")
	control, err := rig.Start(rig.Options{Inline: true})
	if err != nil {
		return err
	}
	defer control.Close()
	binary, err := rig.Build(control.Dir)
	if err != nil {
		return err
	}
	r, err := rig.Start(rig.Options{Binary: binary, Prepare: addLogin})
	if err != nil {
		return err
	}
	defer r.Close()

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

func addLogin(r *rig.Rig) error {
	people, err := idp.NewZitadel(0, r.URL()+"/_bridge/callback")
	if err != nil {
		return err
	}
	r.OnClose(people.Stop)
	r.Config = fmt.Sprintf(config, people.Issuer, idp.ClientSecret)
	r.App.Override(serveWiki)
	return nil
}

func serveWiki(w http.ResponseWriter, r *http.Request) bool {
	if !strings.HasPrefix(r.URL.Path, "/wiki") {
		return false
	}
	fmt.Fprintf(w, `<!doctype html><title>Wiki</title><body style="font-family: system-ui; margin: 15vh 25vw">
<h1>You are logged in</h1><p>This page was sent an Authorization header of %d bytes, and a Cookie header of %d.
<p><a href="/_bridge/logout">Log out</a>`, len(r.Header.Get("Authorization")), len(r.Header.Get("Cookie")))
	return true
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
