package gateways

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/e2e/harness/browser"
	"github.com/authzbridge/authzbridge/e2e/harness/contract"
	"github.com/authzbridge/authzbridge/internal/doctor"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// gateway is a running gateway. caFile is set if it speaks TLS.
type gateway struct {
	contract.Gateway
	caFile string
}

// runSuite tests all that every gateway must do. whenDown is its status when the bridge does not answer.
func (g gateway) runSuite(t *testing.T, whenDown int) {
	longCall := g.StartLongCall(t)
	g.Run(t)
	t.Run("Chromium lets a page on another origin write, and read the answer", g.corsInChromium)
	t.Run("doctor finds every host guarded", func(t *testing.T) {
		guarded := 0
		for _, step := range g.doctor(t).Steps {
			if step.Name == "Guarded" && step.Status == doctor.Passed {
				guarded++
			} else if step.Name == "Guarded" {
				t.Errorf("%+v", step)
			}
		}
		if guarded != 3 {
			t.Errorf("%d hosts are guarded, want 3", guarded)
		}
	})
	t.Run("a call of over 15 s finishes", longCall)
	g.RunLifecycle(t, whenDown)
}

func (g gateway) doctor(t *testing.T) harness.DoctorRun {
	args := []string{"--config", g.Rig.Bridges()[0].ConfigPath, "--url", g.Origin(g.Address), "--host", contract.APIHost}
	if g.caFile != "" {
		args = append(args, "--ca-file", g.caFile)
	}
	return harness.Doctor(t, "", args...)
}

func (g gateway) corsInChromium(t *testing.T) {
	tab := browser.Start(t, chromedp.Flag("ignore-certificate-errors", g.Roots != nil),
		chromedp.Flag("host-resolver-rules", "MAP *.example.com "+g.Address+", MAP * ~NOTFOUND"))
	// Chromium is busy while it starts, and no gateway here is given longer than its 200 ms.
	tab.Open("about:blank")
	if status := tab.Open(g.Origin(contract.PageHost)); status != http.StatusOK {
		t.Fatalf("the page gave %d", status)
	}

	type fetched struct {
		Status            int
		Error, Code, Body string
	}
	post := func(target, token string) fetched {
		args, _ := json.Marshal([]string{g.Origin(contract.APIHost) + target, token})
		return browser.Eval[fetched](tab, `(async ([url, token]) => {
			try {
				const r = await fetch(url, {method: "POST", headers: {Authorization: "Bearer " + token}, body: "order", credentials: "include"});
				return {Status: r.status, Code: r.headers.get("Authzbridge-Code"), Body: await r.text()};
			} catch (e) {
				return {Error: e.message};
			}
		})(`+string(args)+`)`)
	}

	call := rig.Call{Method: http.MethodPost, Target: "/orders", Token: g.Rig.Provider.APIToken("shopper"), Body: []byte("order")}
	got, echo := post(call.Target, call.Token), new(rig.Echo)
	if json.Unmarshal([]byte(got.Body), echo) != nil {
		t.Fatalf("the page could not read the answer: %+v", got)
	}
	harness.Intact(t, rig.Result{Echo: echo}, call, "shopper")
	if got := post("/orders", "bad"); got.Code != "token_rejected" || !strings.Contains(got.Body, got.Code) {
		t.Errorf("the page could not read a denial: %+v", got)
	}
	hits := g.Rig.App.Hits()
	if got := post("/admin", call.Token); got.Error == "" || g.Rig.App.Hits() != hits {
		t.Errorf("want the browser to stop at the preflight of a route with no cors, got %+v", got)
	}
}

// wantOpen checks that doctor fails, and names the request that got through on the API's host.
func (g gateway) wantOpen(t *testing.T, request string) {
	report := g.doctor(t)
	if report.Healthy || !slices.ContainsFunc(report.Steps, func(s doctor.Step) bool {
		return s.Resource == contract.APIHost && s.Diagnosis == "route_open" && strings.Contains(s.Detail, request)
	}) {
		t.Errorf("want %s to be found open, got %+v", request, report.Steps)
	}
}
