package teams

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/config"
)

type team struct {
	// grant is nil for a namespace that is no team.
	grant   *config.Team
	sources map[string]*source
	folder  folderState
	// table is nil when it has to be built again.
	table *authz.Table
	// denied says that the table refuses all the hosts, since there is no telling what some source covers.
	denied bool
}

func (t *team) configure(grant *config.Team) {
	if grant == nil || !grant.Equal(t.grant) {
		t.table = nil
		for _, s := range t.sources {
			s.forgetCompiled()
		}
	}
	t.grant = grant
}

// replace makes sources all the objects of the team, or all its files.
func (t *team) replace(objects bool, sources []Source) {
	present := make(map[string]bool, len(sources))
	for _, next := range sources {
		present[next.Name] = true
		s := t.sources[next.Name]
		switch {
		case s == nil || !s.Created.Equal(next.Created): // an object that is made again has no earlier version
			t.sources[next.Name], t.table = &source{Source: next, accepted: next.InUse}, nil
		case !bytes.Equal(s.Data, next.Data) || fmt.Sprint(s.Err) != fmt.Sprint(next.Err):
			s.Source, s.file, s.accepted, t.table = next, nil, false, nil
		}
	}
	for name, s := range t.sources {
		if s.Object == objects && !present[name] {
			delete(t.sources, name)
			t.table = nil
		}
	}
}

// build decides which version of each source is used. awaitsObjects says that there may be more.
func (t *team) build(awaitsObjects bool) error {
	var a assembly
	var loaded config.TeamSize
	var refused []*source
	for _, s := range slices.SortedFunc(maps.Values(t.sources), byPrecedence) {
		// Refused sources cost as much to load as others, so there is a limit on all together.
		s.compile(t.grant, loaded.Over(2))
		loaded = loaded.Plus(s.file.Size)
		if s.problem = s.file.Err; s.problem == nil {
			s.problem = a.add(s.file)
		}
		if s.accepted = s.problem == nil; s.accepted {
			s.lastGood = &version{s.Data, s.file}
			continue
		}
		s.keepsEarlier = s.lastGood != nil && s.lastGood.file != s.file && s.lastGood.file.Err == nil && a.add(s.lastGood.file) == nil
		refused = append(refused, s)
	}
	if err := a.Reserve(t.grant.Hosts...); err != nil {
		return err
	}

	if t.denied = awaitsObjects || t.folder.err != nil && !t.folder.wasRead || !a.closeGaps(refused); t.denied {
		a = assembly{}
		a.Close(authz.Gap{Name: t.grant.Name + "/*", Hosts: t.grant.Hosts, AnyPath: true})
	}
	t.table = a.Table()
	for _, s := range t.sources {
		s.displaced = s.accepted && len(refused) > 0 && !t.denied && t.table.Displaces(s.file.Table)
	}
	return nil
}

// byPrecedence puts first the sources that are in use, so that a newcomer which clashes cannot displace one.
func byPrecedence(a, b *source) int {
	rank := func(s *source) int { return slices.Index([]bool{s.accepted, s.lastGood != nil, true}, true) }
	return cmp.Or(rank(a)-rank(b), a.Created.Compare(b.Created), strings.Compare(a.Name, b.Name))
}
