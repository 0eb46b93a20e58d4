// Package teams keeps the routes of each team, and joins them to the configuration file's own.
//
// A source is one file or one BridgeRoute. It is taken or refused whole. One that is refused keeps its
// last good version, and what it would have covered is denied where it has none. Nothing that a source
// says can reach past its team's hosts, or fail the table.
package teams

import (
	"maps"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/config"
)

// Source is a file or an object that holds routes.
type Source struct {
	// Name is unique within its team.
	Name string
	// Data is a team's file, unless Err says why it could not be read.
	Data []byte
	Err  error

	// Object says that Data was made from a BridgeRoute, and so has no lines to point to.
	Object bool
	// Of two that clash, one that is InUse at other replicas wins, and then the one Created first.
	InUse   bool
	Created time.Time
}

// Set is not safe for concurrent use. The zero Set must be configured before it is built.
type Set struct {
	routing config.Routing
	teams   map[string]*team
	// objectsListed is false until the API server has said which objects there are.
	objectsListed bool
	directory     directory
}

// Configure takes up a configuration, and reads the folder of each team that is new in it.
func (s *Set) Configure(routing config.Routing) {
	if routing.Directory != s.routing.Directory {
		s.directory = directory{}
		for _, t := range s.teams {
			t.replace(false, nil)
			t.setFolder(folderState{})
		}
	}
	s.routing = routing
	for name := range routing.Teams {
		s.team(name)
	}
	for name, t := range s.teams {
		t.configure(routing.Teams[name])
	}
	s.readFolders(false)
}

// SetObjects replaces the objects of each namespace in changed. The first call must have them all.
func (s *Set) SetObjects(changed map[string][]Source) {
	for name, sources := range changed {
		s.team(name).replace(true, sources)
	}
	if !s.objectsListed {
		s.objectsListed = true
		for _, t := range s.teams {
			t.table = nil
		}
	}
}

func (s *Set) team(name string) *team {
	if s.teams == nil {
		s.teams = map[string]*team{}
	}
	if s.teams[name] == nil {
		s.teams[name] = &team{sources: map[string]*source{}}
	}
	return s.teams[name]
}

// Stale reports whether Build would return anything new, other than the file's own routes.
func (s *Set) Stale() bool {
	for _, t := range s.teams {
		if t.table == nil && t.grant != nil {
			return true
		}
	}
	return false
}

// Build returns the table of all routes. It compiles only the sources that have changed.
func (s *Set) Build() (*authz.Table, error) {
	var compiles errgroup.Group
	compiles.SetLimit(runtime.GOMAXPROCS(0))
	for name, t := range s.teams {
		if t.grant == nil && len(t.sources) == 0 {
			delete(s.teams, name)
		} else if t.grant != nil && t.table == nil {
			compiles.Go(func() error { return t.build(s.routing.Kubernetes != nil && !s.objectsListed) })
		}
	}
	if err := compiles.Wait(); err != nil {
		return nil, err
	}
	if len(s.routing.Teams) == 0 {
		return s.routing.Own, nil
	}

	var all authz.TableBuilder
	if err := all.Add(s.routing.Own); err != nil {
		return nil, err
	}
	all.Isolate()
	for _, name := range slices.Sorted(maps.Keys(s.routing.Teams)) {
		// No two have a host or a name in common, as the configuration and each team's grant see to.
		if err := all.Add(s.teams[name].table); err != nil {
			return nil, err
		}
	}
	return all.Table(), nil
}
