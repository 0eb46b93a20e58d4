package teams

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/authzbridge/authzbridge/internal/config"
)

// directory is what has been seen of routesFrom.directory.
type directory struct {
	seen map[string]sighting
	// strays are its entries that look like routes, and are no team's.
	strays []Report
}

// sighting has a team's files as they were at the last poll, and when they were last read.
type sighting struct{ polled, read config.Sources }

// Poll reads each team's folder that has changed, once it has held still since the poll before: half
// of a file can be valid, and lack its last routes.
func (s *Set) Poll() { s.readFolders(true) }

func (s *Set) readFolders(all bool) {
	if s.routing.Directory == "" {
		return
	}
	// Links are followed only within a root, so that a team cannot have the bridge read a secret.
	root, rootErr := os.OpenRoot(s.routing.Directory)
	if rootErr == nil {
		defer root.Close()
		s.directory.strays = s.strays(root)
	}
	seen := map[string]sighting{}
	for name := range s.routing.Teams {
		if seen[name] = s.directory.seen[name]; seen[name].read != nil && !all {
			continue
		}
		f := folder{path: filepath.Join(s.routing.Directory, name), err: rootErr}
		if rootErr == nil {
			f.open(root, name)
		}
		seen[name] = s.teams[name].takeUp(&f, seen[name])
		f.close()
	}
	s.directory.seen = seen
}

// takeUp gives the team the files in its folder, if they are new and hold still, or are its first.
func (t *team) takeUp(f *folder, last sighting) sighting {
	next, isFirst := sighting{f.files, last.read}, last.read == nil
	if f.err != nil {
		t.setFolder(folderState{path: f.path, err: fmt.Errorf("%s cannot be read: %w", f.path, f.err), wasRead: !isFirst})
		return next
	}
	if isFirst || f.files.Equal(last.polled) && (!f.files.Equal(last.read) || t.hasUnopenedFile()) {
		if sources, still := f.read(); still || isFirst {
			next.read = f.files
			t.replace(false, sources)
		}
	}
	t.setFolder(folderState{path: f.path, warning: f.warning, wasRead: true})
	return next
}

// hasUnopenedFile reports whether the system refused a file, which can mend with no change that shows.
func (t *team) hasUnopenedFile() bool {
	for _, s := range t.sources {
		if _, refused := errors.AsType[syscall.Errno](s.Err); refused {
			return true
		}
	}
	return false
}

func (s *Set) strays(root *os.Root) (reports []Report) {
	entries, _ := fs.ReadDir(root.FS(), ".") // each team reports its own folder
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(s.routing.Directory, entry.Name())
		if s.routing.Teams[name] != nil || isHidden(name) || name == "lost+found" {
			continue
		}
		if info, err := root.Stat(name); err == nil && info.IsDir() {
			reports = append(reports, Report{Source: path, Problem: fmt.Errorf("%s %w", path, ErrNoTeam)})
		} else if isYAML(name) {
			reports = append(reports, Report{Source: path, Problem: errors.New(path + " is in no team's folder; move it to one")})
		}
	}
	return reports
}

// isHidden is true of an editor's scratch files, and of the folders behind the links of a ConfigMap.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

func isYAML(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".yaml" || extension == ".yml"
}
