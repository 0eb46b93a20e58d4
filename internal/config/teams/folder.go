package teams

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/authzbridge/authzbridge/internal/config"
)

const (
	maxFolderEntries = 1000
	maxFolderBytes   = 8 << 20
)

// folderState is how the last look at a team's folder went.
type folderState struct {
	path         string
	err, warning error
	// wasRead says that the team's files are known, if only as they were before err.
	wasRead bool
}

func (t *team) setFolder(next folderState) {
	if (next.err != nil && !next.wasRead) != (t.folder.err != nil && !t.folder.wasRead) {
		t.table = nil
	}
	t.folder = next
}

// folder is one look at a team's folder. A team that has none has no files.
type folder struct {
	path         string
	root         *os.Root
	files        config.Sources
	err, warning error
}

func (f *folder) open(directory *os.Root, team string) {
	f.files = config.Sources{}
	if _, err := directory.Lstat(team); errors.Is(err, fs.ErrNotExist) {
		return
	}
	if info, err := directory.Stat(team); err == nil && !info.IsDir() {
		f.err = errors.New("it is not a folder")
	} else if f.root, f.err = directory.OpenRoot(team); f.err == nil {
		f.files, f.warning, f.err = f.list()
	}
}

func (f *folder) close() {
	if f.root != nil {
		f.root.Close()
	}
}

func (f *folder) list() (files config.Sources, warning, err error) {
	dir, err := f.root.Open(".")
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(maxFolderEntries + 1)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, nil, err
	case len(names) > maxFolderEntries:
		return nil, nil, fmt.Errorf("it has over %d entries", maxFolderEntries)
	}

	files = config.Sources{}
	var total int64
	for _, name := range slices.Sorted(slices.Values(slices.DeleteFunc(names, isHidden))) {
		info, err := f.root.Stat(name)
		switch {
		case isYAML(name):
			if files[name] = info; err == nil {
				total += min(info.Size(), config.MaxTeamFileBytes)
			}
		case err == nil && info.IsDir():
			warning = fmt.Errorf("%s is not read; routes go in the team's folder itself", filepath.Join(f.path, name))
		case isYAML(name[:len(name)-len(filepath.Ext(name))]) && filepath.Ext(name) == ".txt":
			warning = fmt.Errorf("%s is not read; remove its .txt", filepath.Join(f.path, name))
		}
	}
	if total > maxFolderBytes {
		return nil, nil, fmt.Errorf("its files are over %d MiB together", maxFolderBytes>>20)
	}
	return files, warning, nil
}

// read returns the files that were listed. still is false if any has changed since.
func (f *folder) read() (sources []Source, still bool) {
	if f.root == nil {
		return nil, true
	}
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		source := Source{Name: filepath.Join(f.path, name)}
		if source.Data, source.Err = f.readFile(name); source.Err != nil {
			source.Data, source.Err = nil, fmt.Errorf("%s cannot be read: %w", source.Name, source.Err)
		}
		sources = append(sources, source)
	}
	after, _, err := f.list()
	return sources, err == nil && after.Equal(f.files)
}

func (f *folder) readFile(name string) ([]byte, error) {
	file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe would block for ever
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	data, err := io.ReadAll(io.LimitReader(file, config.MaxTeamFileBytes+1))
	if len(data) > config.MaxTeamFileBytes {
		return nil, errors.New("it is over 1 MiB; split it")
	}
	return slices.Clone(data), err // it is kept, so without ReadAll's spare room
}
