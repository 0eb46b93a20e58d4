package compat

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

const module = "github.com/authzbridge/authzbridge/"

func TestAProgramWrittenAgainstAReleaseStillCompiles(t *testing.T) {
	eachRelease(t, recordAPI, func(t *testing.T, folder string) {
		today := packagesOf(t, thisTree)
		for _, file := range glob(t, filepath.Join(folder, "api", "*.go")) {
			path := module + strings.TrimSuffix(filepath.Base(file), ".go")
			// Both sides go through declarations, so a type may move to an internal package if it leaves an alias.
			released := typeCheck(t, today, path, read(t, file))
			current := typeCheck(t, today, path, declarations(t, today, path))
			for _, change := range apidiff.Changes(released, current).Changes {
				if !change.Compatible {
					t.Errorf("%s: %s", released.Name(), change.Message)
				}
			}
		}
	})
}

func recordAPI(t *testing.T, folder string) {
	released := packagesOf(t, *checkout)
	for _, name := range []string{"authz", "cache", "exchange", "readiness"} {
		save(t, filepath.Join(folder, "api", name+".go"), declarations(t, released, module+name))
	}
}

// packagesOf imports packages as they compile in the module at dir.
func packagesOf(t *testing.T, dir string) types.Importer {
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(run(t, dir, "go", "list", "-export", "-f", "{{.Export}}", path)))
	})
}

func typeCheck(t *testing.T, imports types.Importer, path, source string) *types.Package {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, filepath.Base(path)+".go", source, 0)
	harness.Must(t, err)
	pkg, err := (&types.Config{Importer: imports, IgnoreFuncBodies: true}).Check(path, files, []*ast.File{file}, nil)
	harness.Must(t, err)
	return pkg
}
