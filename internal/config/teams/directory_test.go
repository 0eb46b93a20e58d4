package teams

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAFileIsReadOnlyOnceItHasHeldStill(t *testing.T) {
	w := start(t, "shop/r.yaml", routes(home, admin+exchanges))
	w.write("shop/r.yaml", routes(home)) // the first half
	w.Poll()
	w.want(map[string]string{"a.shop.test/admin": protected})
	w.write("shop/r.yaml", routes(home, admin+exchanges, "name: new, hosts: shop.test, public: true"))
	w.Poll()
	w.want(map[string]string{"a.shop.test/admin": protected, "shop.test/": unknown})
	w.Poll()
	w.want(map[string]string{"shop.test/": open})

	must(t, os.RemoveAll(w.path("shop")))
	w.change()
	w.want(map[string]string{"shop.test/": unknown})
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(routes(admin + exchanges))
	must(t, err)
	w := start(t, "shop/A.YML", "\ufeff"+strings.ReplaceAll(routes(home), "\n", "\r\n"), "shop/b.yaml", utf16,
		"shop/.b.yaml.swp", "[", "shop/.#b.yaml", "[", "shop/b.yaml~", "[", "shop/README.md", "[", "README.md", "[", ".git/config.yaml", "[")
	w.wantProblem("")
	w.want(map[string]string{"a.shop.test/": open, "a.shop.test/admin": protected})
}

func TestRoutesInTheWrongPlaceAreReported(t *testing.T) {
	start(t, "shpo/r.yaml", routes(home)).wantProblem("shpo belongs to no team")
	start(t, "shop.yaml", routes(home)).wantProblem("shop.yaml is in no team's folder")
	for file, want := range map[string]string{"shop/prod/r.yaml": "prod is not read", "shop/r.yaml.txt": "remove its .txt"} {
		w := start(t, file, routes(home))
		if w.table(); len(w.Reports()) != 1 || !strings.Contains(w.Reports()[0].Warnings.Error(), want) {
			t.Errorf("%s: got %+v", file, w.Reports())
		}
	}
}

func TestAConfigMapsLinksAreFollowedAsTheyAreSwapped(t *testing.T) {
	w := start(t, "shop/..v1/r.yaml", routes(home), "shop/..v2/r.yaml", routes("name: home, hosts: a.shop.test, "+exchanges))
	must(t, os.Symlink("..data/r.yaml", w.path("shop/r.yaml")))
	for _, version := range [][2]string{{"..v1", open}, {"..v2", protected}} {
		must(t, os.Symlink(version[0], w.path("shop/..next")))
		must(t, os.Rename(w.path("shop/..next"), w.path("shop/..data")))
		w.change()
		w.want(map[string]string{"a.shop.test/": version[1]})
	}
}

func TestATeamCannotHaveAnythingOutsideItsFolderRead(t *testing.T) {
	for name, plant := range map[string]func(w *world, secret string) error{
		"an absolute link": func(w *world, secret string) error { return os.Symlink(secret, w.path("shop/x.yaml")) },
		"a relative link":  func(w *world, _ string) error { return os.Symlink("../../secrets/x.yaml", w.path("shop/x.yaml")) },
		"another team's":   func(w *world, _ string) error { return os.Symlink("../pay/r.yaml", w.path("shop/x.yaml")) },
		"a named pipe":     func(w *world, _ string) error { return syscall.Mkfifo(w.path("shop/x.yaml"), 0o600) },
		"a linked folder": func(w *world, _ string) error {
			must(t, os.RemoveAll(w.path("shop")))
			return os.Symlink("../secrets", w.path("shop"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, "shop/r.yaml", routes(home), "pay/r.yaml", routes(ledger), "../secrets/x.yaml", "hunter2: 1")
			must(t, plant(w, filepath.Join(w.dir, "secrets", "x.yaml")))
			w.Set = Set{}
			w.configure(platform)
			if w.wantProblem("cannot be read"); strings.Contains(w.problems(), "hunter2") {
				t.Errorf("the secret was read: %s", w.problems())
			}
			w.want(map[string]string{"a.shop.test/": closed, "pay.shop.test/": protected})
		})
	}
}

func TestRoutesOutlastADirectoryThatIsAway(t *testing.T) {
	w := start(t, "shop/r.yaml", routes(home))
	must(t, os.Rename(w.path(""), w.path("../away")))
	w.change()
	w.wantProblem("cannot be read")
	w.want(map[string]string{"a.shop.test/": open})

	must(t, os.Rename(w.path("../away"), w.path("")))
	w.change()
	w.wantProblem("")
}

func TestAFileThatCouldNotBeOpenedIsTriedAgain(t *testing.T) {
	w := start(t, "shop/r.yaml", routes(home))
	// This stands for a passing fault, such as too many open files, which leaves no trace on the file.
	w.teams["shop"].replace(false, []Source{{Name: w.path("shop/r.yaml"), Err: syscall.EMFILE}})
	w.wantProblem("too many open files")
	w.Poll()
	w.wantProblem("")
}
