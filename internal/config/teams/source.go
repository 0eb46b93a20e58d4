package teams

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/bug"
	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// source is the newest version of a Source, and what has become of it.
type source struct {
	Source
	// file is nil until it has been compiled under its team's present grant.
	file     *config.TeamFile
	lastGood *version

	// unread says that file only stands in for one, as the team had too much to load already.
	unread bool

	// displaced says that it is accepted, but a refused source's gap has the place of one of its routes.
	accepted, displaced bool
	// problem is why it is not, and keepsEarlier says that lastGood is used in its place.
	problem      error
	keepsEarlier bool
}

// version keeps its text, as it must be checked again if the team's grant changes.
type version struct {
	data []byte
	file *config.TeamFile
}

func (s *source) forgetCompiled() {
	if s.file = nil; s.lastGood != nil {
		s.lastGood.file = nil
	}
}

// compile loads what has not been. limit names one that the team has passed, if it has.
func (s *source) compile(grant *config.Team, limit string) {
	if s.unread {
		s.file, s.unread = nil, false
	}
	switch {
	case s.file != nil:
	case limit != "":
		s.file, s.unread = &config.TeamFile{Err: fmt.Errorf("%s is not read, as the team has %s", s.Name, limit), Unreadable: true}, true
	case s.Err != nil:
		s.file = &config.TeamFile{Err: s.Err, Unreadable: true}
	default:
		s.file = s.load(grant, s.Data)
	}
	if s.lastGood == nil || s.lastGood.file != nil {
		return
	}
	if s.lastGood.file = s.file; s.unread || !bytes.Equal(s.lastGood.data, s.Data) {
		s.lastGood.file = s.load(grant, s.lastGood.data)
	}
}

// load keeps a bug that one team's text brings out from ending the process.
func (s *source) load(grant *config.Team, data []byte) (file *config.TeamFile) {
	defer func() {
		if value := recover(); value != nil {
			file = &config.TeamFile{Err: bug.Recovered(value), Unreadable: true}
		}
	}()
	return grant.Load(s.Name, data)
}

// inOwnTerms names the keys of an object's problems as the object has them.
func (s *source) inOwnTerms(problems []spec.Problem) *spec.Error {
	if !s.Object {
		return &spec.Error{File: s.Name, Problems: problems}
	}
	named := &spec.Error{}
	for _, p := range problems {
		p.Key = strings.Replace(p.Key, "routes[0]", "spec", 1)
		named.Problems = append(named.Problems, p)
	}
	return named
}
