package teams

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// Report is what the last Build made of a source, or of a folder.
type Report struct {
	Team, Source string
	// Problem is nil if the source is in use. Otherwise KeepsEarlier says whether its last good version is.
	Problem      error
	KeepsEarlier bool
	// Warnings is nil if there are none.
	Warnings error
	// TeamDenied says that all the team's hosts are denied, as there is no telling what a refused source covers.
	TeamDenied bool
	// Displaced says that the source is valid, but some of its requests are denied as a refused one may cover them.
	Displaced bool
	// Routes are those of a source that is in use.
	Routes *authz.Table
}

// ErrNoTeam is the Problem of a source whose team is not in the configuration.
var ErrNoTeam = errors.New("belongs to no team; add it under teams in the bridge's configuration")

// Reports lists the sources and folders that have a problem or a warning, by team and name.
func (s *Set) Reports() []Report {
	reports := slices.Clone(s.directory.strays)
	for _, name := range slices.Sorted(maps.Keys(s.routing.Teams)) {
		t := s.teams[name]
		if t.folder.err != nil || t.folder.warning != nil {
			reports = append(reports, Report{
				Team: name, Source: t.folder.path, Problem: t.folder.err, Warnings: t.folder.warning, KeepsEarlier: t.folder.wasRead, TeamDenied: t.denied,
			})
		}
		first := len(reports)
		for _, source := range t.sources {
			if !source.accepted || len(source.file.Warnings) > 0 {
				reports = append(reports, t.report(source))
			}
		}
		slices.SortFunc(reports[first:], func(a, b Report) int { return strings.Compare(a.Source, b.Source) })
	}
	return reports
}

// ReportOn reports false if the last Build did not have this version of the source.
func (s *Set) ReportOn(team string, version Source) (Report, bool) {
	t := s.teams[team]
	if t == nil || t.sources[version.Name] == nil || !bytes.Equal(t.sources[version.Name].Data, version.Data) {
		return Report{}, false
	}
	if t.grant == nil {
		return Report{Team: team, Source: version.Name, Problem: ErrNoTeam}, true
	}
	if t.table == nil {
		return Report{}, false
	}
	return t.report(t.sources[version.Name]), true
}

func (t *team) report(s *source) Report {
	r := Report{Team: t.grant.Name, Source: s.Name, Problem: s.problem, KeepsEarlier: !s.accepted && s.keepsEarlier, TeamDenied: t.denied}
	if list, ok := errors.AsType[*spec.Error](s.problem); ok {
		r.Problem = s.inOwnTerms(list.Problems)
	}
	if s.accepted {
		r.Routes, r.Displaced = s.file.Table, s.displaced
	}
	if s.accepted && len(s.file.Warnings) > 0 {
		r.Warnings = s.inOwnTerms(s.file.Warnings)
	}
	return r
}
