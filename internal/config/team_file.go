package config

import (
	"fmt"
	"strings"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/host"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// TeamFile is one file of a team's routes, loaded. Each route is called TEAM/NAME.
type TeamFile struct {
	// Table is nil if there is an Err.
	Table    *authz.Table
	Err      error
	Warnings []spec.Problem
	Size     TeamSize
	// Gaps are where its routes would be, as far as the team owns their hosts. Unreadable says that
	// there may be more.
	Gaps       []authz.Gap
	Unreadable bool

	name string
	// lines has the line of each route.
	lines []int
}

// Load checks and compiles data, which is the file called name. It reads nothing else.
func (t *Team) Load(name string, data []byte) *TeamFile {
	data, err := decodeText(data)
	var f *spec.TeamFile
	var doc *spec.Document
	if err == nil {
		f, doc, err = spec.DecodeTeamFile(name, data)
	}
	if err != nil {
		return &TeamFile{Err: err, Unreadable: true}
	}

	if f.Routes == nil && len(doc.Errors) == 0 { // as a file that is cut short, or an empty template variable, leaves it
		doc.Errors.Add("routes", "is blank or missing; write routes: [] if there are none")
	}
	file := &TeamFile{name: name, Size: sizeOf(f, doc), Unreadable: doc.HasUnknownKey("") || doc.FailedAt("", "routes")}
	if limit := file.Size.Over(1); limit != "" {
		file.Err, file.Unreadable = file.Refuse("would give the team %s", limit), true
		return file
	}
	b := builder{doc: doc, byIssuer: indexByIssuer(t.providers)}
	routes := make([]authz.Route, len(f.Routes))
	for i := range f.Routes {
		path, s := field.Index("routes", i), &f.Routes[i]
		gap, known := t.gapOf(doc, path, s)
		file.Gaps, file.Unreadable, file.lines = append(file.Gaps, gap), file.Unreadable || !known, append(file.lines, doc.Line(path))

		t.confine(b, path, s)
		if routes[i] = b.route(path, *s, t.providers); s.Name != "" {
			routes[i].Name = gap.Name
		}
		t.checkTokens(b, path, s, routes[i])
	}
	table, err := authz.Compile(routes)
	b.check("", err)
	if file.Err = doc.Err(); file.Err == nil {
		file.Table, file.Warnings = table, doc.Locate(doc.Warnings)
	}
	return file
}

// gapOf must be called while the only mistakes found in a route are those of decoding. known is false if
// the route's hosts cannot be told.
func (t *Team) gapOf(doc *spec.Document, path string, s *spec.Route) (gap authz.Gap, known bool) {
	gap = authz.Gap{
		Name: t.Name + "/" + s.Name, PathPrefix: s.PathPrefix,
		// Any other mistake may be a pathPrefix that is mistyped, or indented too far.
		AnyPath: doc.Failed(path+".pathPrefix") || s.PathPrefix == "" && doc.Failed(path),
		Public:  s.Public && s.Exchange == nil && s.Login == nil && s.Validate == nil && s.Allow == "" && !doc.HasUnknownKey(path),
	}
	if !doc.Failed(path+".methods") && len(s.Methods) <= maxTeamMethods {
		gap.Methods = s.Methods
	}
	for _, name := range headersOf(s) {
		if isTeamHeader(name) {
			gap.Headers = append(gap.Headers, strings.ToLower(name))
		}
	}
	known = len(s.Hosts) > 0 && !doc.Failed(path+".hosts")
	for _, text := range s.Hosts {
		if pattern, err := host.ParsePattern(text); err != nil {
			known = false
		} else if t.Owns(pattern) {
			gap.Hosts = append(gap.Hosts, text)
		}
	}
	return gap, known
}

// Refuse returns an error about the file as a whole.
func (f *TeamFile) Refuse(format string, args ...any) error {
	return &spec.Error{File: f.name, Problems: []spec.Problem{{Line: 1, Message: fmt.Sprintf(format, args...)}}}
}

// Locate gives the clashes that [authz.TableBuilder.Add] found in the file's table their lines.
func (f *TeamFile) Locate(clashes error) error {
	var errs field.Errors
	errs.Nest("", clashes)
	located := &spec.Error{File: f.name}
	for _, e := range errs {
		var i int
		_, _ = fmt.Sscanf(e.Path, "routes[%d]", &i) // each is under one
		located.Problems = append(located.Problems, spec.Problem{Line: f.lines[i], Key: e.Path, Message: e.Message})
	}
	return located
}
