// The tests of this folder install Perch as a centre does, away from the checkout.
package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"perch/test/testcluster"
)

// run runs a command that must succeed in a folder, and returns its output.
func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	testcluster.Need(t, "root, make and the tools of packaging")
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	return testcluster.Output(t, cmd)
}

func only(t *testing.T, pattern string) string {
	t.Helper()
	found, err := filepath.Glob(pattern)
	if err != nil || len(found) != 1 {
		t.Fatalf("%s matches %v, want one file (%v)", pattern, found, err)
	}
	return found[0]
}

func TestInstalledFromTheDebItRunsTheMainJob(t *testing.T) {
	t.Parallel()
	root, dist := testcluster.Root(t), t.TempDir()
	run(t, root, "make", "package", "ARCHS="+run(t, root, "go", "env", "GOHOSTARCH"), "FORMATS=deb", "DIST="+dist)
	run(t, dist, "sha256sum", "--check", "SHA256SUMS")
	// An isolation of its own keeps the installed files from the other test.
	t.Log(run(t, "/", root+"/scripts/isolated", root+"/packaging/testdata/from-deb", only(t, dist+"/*.deb")))
}

func TestInstalledFromACloneItRunsTheMainJob(t *testing.T) {
	t.Parallel()
	root, work, prefix := testcluster.Root(t), t.TempDir(), testcluster.Dir(t)+"/perch"
	// Another account may own the checkout.
	if err := os.WriteFile(work+"/gitconfig", []byte("[safe]\ndirectory = *\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	run(t, work, "env", "GIT_CONFIG_GLOBAL="+work+"/gitconfig", "git", "clone", "--depth=1", "file://"+root, "clone")
	run(t, work+"/clone", "make", "install", "PREFIX="+prefix, "DESTDIR="+work+"/staged")
	run(t, work, "mv", "staged"+prefix, prefix)
	run(t, work, "mv", "clone/scripts", filepath.Dir(prefix))
	run(t, work, "rm", "-r", "clone")

	asAlice := func(line string) string {
		t.Helper()
		return testcluster.Output(t, testcluster.As(t, "alice", "env", "-u", "PERCH_BIN", "P="+prefix, "timeout", "300", "bash", "-ec", line))
	}
	if story := asAlice(`PERCH_BIN=$P/bin/perch $P/../scripts/demo`); !strings.Contains(story, "The project paid for 4 nodes") {
		t.Errorf("the main job did not end in a charge:\n%s", story)
	}
	for _, file := range []string{"perch.service", "sudoers"} {
		if text := run(t, prefix, "cat", "share/perch/"+file); strings.Contains(text, "/usr/bin/perch") || !strings.Contains(text, prefix+"/bin/perch") {
			t.Errorf("%s does not name the installed binary:\n%s", file, text)
		}
	}

	run(t, prefix, "sh", "-c", "echo https://perch.example.org:8640 >url")
	loaded := asAlice(`. /usr/share/modules/init/bash
		mkdir -p modules/perch; ln -s $P/share/modulefiles/perch/* modules/perch
		for folder in $P/share/modulefiles $PWD/modules; do (
			module use $folder; module load perch
			echo $(command -v perch) $(man --where perch-init) $PERCH_URL
		) done`)
	want := prefix + "/bin/perch " + prefix + "/share/man/man1/perch-init.1.gz https://perch.example.org:8640"
	if loaded != want+"\n"+want {
		t.Errorf("the module, and a link to it, give\n%s\nwant twice\n%s", loaded, want)
	}
}
