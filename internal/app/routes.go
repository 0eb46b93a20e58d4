package app

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/base/backoff"
	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/internal/config/spec"
	"github.com/authzbridge/authzbridge/internal/config/teams"
)

// folderPollInterval is longer than that of the configuration file, as there may be thousands of files.
const folderPollInterval = 400 * time.Millisecond

// router puts the routes in force: the file's own, and the teams'. Each changes without waiting for the other.
type router struct {
	log     *slog.Logger
	metrics *metrics
	// table is all the routes that are in force.
	table atomic.Pointer[authz.Table]

	mu  sync.Mutex
	cfg *config.Config
	set teams.Set
	// update puts a configuration in force.
	update func(authz.Config) error
	// logged holds what was last said of each source, by its team and name.
	logged map[[2]string]string
}

// configure puts cfg in force, with the teams' routes as it allows them.
func (r *router) configure(cfg *config.Config) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cfg = cfg
	r.set.Configure(cfg.Routing)
	return r.publish()
}

// change runs do, and puts in force what it has changed.
func (r *router) change(do func(*teams.Set)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if do(&r.set); !r.set.Stale() {
		r.report()
	} else if err := r.publish(); err != nil {
		r.log.Error("the teams' routes could not be joined; the previous ones stay", "cause", err.Error())
	}
}

func (r *router) publish() (err error) {
	next := r.cfg.Authz
	if next.Routes, err = r.set.Build(); err != nil {
		return err
	}
	if err := r.update(next); err != nil {
		return err
	}
	r.table.Store(next.Routes)
	verifiers := next.Routes.Verifiers()
	for _, client := range r.cfg.Providers {
		client.KeepKeysOf(verifiers)
	}
	r.report()
	return nil
}

// report logs what is new about each source, and counts the ones that are refused.
func (r *router) report() {
	said, refused := map[[2]string]string{}, map[string]int{}
	for name := range r.cfg.Teams {
		refused[name] = 0
	}
	for _, report := range r.set.Reports() {
		key, level, message, cause := [2]string{report.Team, report.Source}, slog.LevelWarn, "a setting may not do what was meant", report.Warnings
		if report.Problem != nil {
			level, message, cause = slog.LevelError, "a team's routes were refused; "+consequence(report), report.Problem
			refused[report.Team]++
		}
		text := spec.Brief(cause)
		if said[key] = message + text; said[key] != r.logged[key] {
			r.log.Log(context.Background(), level, message, "team", report.Team, "source", report.Source, "cause", text)
		}
	}
	r.logged = said
	r.metrics.setRefusedSources(refused)
}

func consequence(report teams.Report) string {
	switch {
	case report.Team == "":
		return "they are not in use"
	case report.KeepsEarlier:
		return "their last good version stays"
	case report.TeamDenied:
		return "all the team's hosts are denied"
	}
	return "their requests are denied"
}

// pollFolders takes up changes to the teams' files until ctx ends.
func (r *router) pollFolders(ctx context.Context) {
	for backoff.Sleep(ctx, folderPollInterval) {
		r.change((*teams.Set).Poll)
	}
}

// JoinTeams reads the teams' routes once, for a command, and returns all routes and what is wrong with
// any. objects may be nil, which leaves out those in Kubernetes.
func JoinTeams(routing config.Routing, objects map[string][]teams.Source) (*authz.Table, []teams.Report, error) {
	var set teams.Set
	set.Configure(routing)
	set.SetObjects(objects)
	table, err := set.Build()
	if err != nil {
		return nil, nil, fmt.Errorf("joining the teams' routes: %w", err)
	}
	return table, set.Reports(), nil
}
