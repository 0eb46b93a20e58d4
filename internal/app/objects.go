package app

import (
	"context"
	"errors"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/internal/config/kube"
	"github.com/authzbridge/authzbridge/internal/config/spec"
	"github.com/authzbridge/authzbridge/internal/config/teams"
)

// objectWatch is the bridge, as the watch on BridgeRoutes sees it.
type objectWatch struct{ *app }

func (w objectWatch) SetObjects(changed map[string][]teams.Source) {
	w.router.change(func(set *teams.Set) { set.SetObjects(changed) })
}

func (w objectWatch) Prepare(ctx context.Context) { w.warmTeamKeys(ctx) }

func (w objectWatch) ReportWatch(err error) { w.gates.Report(objectsResource(), err) }

func (w objectWatch) ReportStatus(err error) {
	w.log.Warn("the status of a BridgeRoute could not be written", "cause", err.Error())
}

// Verdict says nothing that another replica would word differently, such as whether it has an earlier version.
func (w objectWatch) Verdict(namespace string, object teams.Source) (kube.Verdict, bool) {
	w.router.mu.Lock()
	report, ok := w.router.set.ReportOn(namespace, object)
	w.router.mu.Unlock()
	switch {
	case !ok:
		return kube.Verdict{}, false
	case errors.Is(report.Problem, teams.ErrNoTeam):
		return kube.Verdict{Reason: kube.WaitingForTeam, Message: "the namespace " + namespace + " is not under teams in the bridge's configuration"}, true
	case report.Problem != nil:
		return kube.Verdict{Reason: kube.Invalid, Message: spec.Brief(report.Problem)}, true
	case report.TeamDenied:
		return kube.Verdict{Reason: kube.TeamDenied, Message: "another of the team's objects or files is too broken to tell what it covers, so all the team's hosts are denied"}, true
	case report.Displaced:
		return kube.Verdict{Reason: kube.Displaced, Message: "another of the team's objects or files is invalid and may cover the same requests, so they are denied"}, true
	}
	if lack := w.lackOf(report.Routes.Routes()[0]); lack != "" {
		return kube.Verdict{Reason: kube.WaitingForProvider, Message: "waiting for " + lack}, true
	}
	verdict := kube.Verdict{Reason: kube.Accepted, Message: "in use"}
	if report.Warnings != nil {
		verdict.Message += ", but " + spec.Brief(report.Warnings)
	}
	return verdict, true
}

// lackOf names what a route needs that is not there, or returns "".
func (w objectWatch) lackOf(route authz.Route) string {
	var providers []*exchange.Client
	var verifiers []*exchange.Verifier
	for _, step := range route.Steps() {
		providers = append(providers, step.Client())
	}
	if route.Login != nil {
		providers, verifiers = append(providers, route.Login.Provider), append(verifiers, route.Login.IDTokens())
	}
	if route.Verifier != nil {
		verifiers = append(verifiers, route.Verifier)
	}
	for _, provider := range providers {
		if !w.providers.answers(provider) {
			return "provider " + provider.Name()
		}
	}
	for _, v := range verifiers {
		if !v.HasKeys() {
			return "the keys of provider " + v.Client().Name()
		}
	}
	return ""
}

// ListObjects returns the BridgeRoutes that a configuration takes, for a command. It is nil if it takes none.
func ListObjects(ctx context.Context, routing config.Routing) (map[string][]teams.Source, error) {
	if routing.Kubernetes == nil {
		return nil, nil
	}
	client, err := kube.NewClient(routing.Kubernetes)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return client.List(ctx)
}
