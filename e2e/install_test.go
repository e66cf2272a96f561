package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"brine/internal/testfleet"
)

// succeeds returns what a command printed, and ends the test if it failed.
func succeeds(t *testing.T, r result) string {
	t.Helper()
	if r.status != 0 {
		t.Fatal(r)
	}
	return r.stdout
}

// builtCheckout holds what make reads to install, and the program as if make had built it.
func builtCheckout(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	testfleet.Must(t, os.Mkdir(dir+"/bin", 0o700))
	succeeds(t, execute(t, "cp", "-R", "../Makefile", "../README.md", "../docs", "../packaging", dir))
	succeeds(t, execute(t, "cp", filepath.Join(brineBin, "brine"), dir+"/bin"))
	return dir
}

// modesBelow has the mode of each file below dir, by its path from there.
func modesBelow(t *testing.T, dir string) map[string]fs.FileMode {
	t.Helper()
	modes := map[string]fs.FileMode{}
	testfleet.Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			modes[strings.TrimPrefix(path, dir+"/")] = info.Mode()
		}
		return err
	}))
	return modes
}

func TestMakeInstallsWhatThePackagesHoldAndUninstallsIt(t *testing.T) {
	t.Parallel()
	checkout, stage := builtCheckout(t), t.TempDir()
	const prefix = "/opt/my tools"
	root := stage + prefix
	runMake := func(goal string) {
		t.Helper()
		succeeds(t, execute(t, "sh", "-c", `umask 077; HOME=/opt exec make "$@"`, "sh", "-C", checkout, goal, "DESTDIR="+stage, "PREFIX=~/my tools"))
	}
	runMake("install")
	installed := modesBelow(t, root)
	testfleet.Expect(t, "the program's mode", installed["bin/brine"], "-rwxr-xr-x")
	delete(installed, "bin/brine")
	for _, name := range []string{"man/man1/brine.1.gz", "man/man1/brine-minion.1.gz", "doc/brine/docs/migration.md"} {
		testfleet.Expect(t, name+" is there", installed["share/"+name].Perm() != 0, "true")
	}

	recipe, err := os.ReadFile(checkout + "/packaging/nfpm.yaml")
	testfleet.Must(t, err)
	unpacked := modesBelow(t, root+"/share")
	for _, source := range regexp.MustCompile(`src: dist/share/([^*,]+)`).FindAllStringSubmatch(string(recipe), -1) {
		packed := modesBelow(t, filepath.Join(root, "share", source[1]))
		for name := range packed {
			delete(unpacked, filepath.Join(source[1], name))
		}
	}
	testfleet.Expect(t, "files that the packages lack", unpacked, "map[]")
	for _, script := range regexp.MustCompile(`packaging/\S+\.sh`).FindAllString(string(recipe), -1) {
		succeeds(t, execute(t, "sh", "-n", filepath.Join(checkout, script)))
	}

	for name, mode := range installed {
		testfleet.Expect(t, "the mode of "+name, mode, "-rw-r--r--")
	}
	for _, role := range []string{"master", "minion", "watch"} {
		unit, err := os.ReadFile(root + "/lib/systemd/system/brine-" + role + ".service")
		testfleet.Must(t, err)
		start := regexp.MustCompile(`(?m)^ExecStart="` + prefix + `/bin/brine" (.+)$`).FindStringSubmatch(string(unit))
		if start == nil {
			t.Fatalf("this unit does not start the installed program:\n%s", unit)
		}
		succeeds(t, execute(t, root+"/bin/brine", append(strings.Fields(start[1]), "--help")...))
	}

	runMake("uninstall")
	testfleet.Expect(t, "files left", modesBelow(t, stage), "map[]")
}

func TestAVersionIsOneThatPackagesTake(t *testing.T) {
	t.Parallel()
	makefile, err := filepath.Abs("../Makefile")
	testfleet.Must(t, err)
	dir := t.TempDir()
	const commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a"
	for _, step := range [][2]string{
		{"true", `0\.0\.0`},
		{"git init -q && " + commit, `0\.0\.1\+g[0-9a-f]+`},
		{"git tag v1.2.0-rc1", `1\.2\.0~rc1`},
		{commit + " && git tag v1.2.0", `1\.2\.0`},
		{commit, `1\.2\.0\+1\.g[0-9a-f]+`},
	} {
		script := `cd "$1" && export GIT_CEILING_DIRECTORIES="${1%/*}" && unset VERSION MAKEFLAGS && ` + step[0] + ` && make -nf "$2" build`
		plan := succeeds(t, execute(t, "sh", "-c", script, "sh", dir, makefile))
		if !regexp.MustCompile(`version\.Brine=` + step[1] + `'`).MatchString(plan) {
			t.Errorf("after %s, the version is not %s:\n%s", step[0], step[1], plan)
		}
	}
}
