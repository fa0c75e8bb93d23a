package probe_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"perch/inspect/internal/probe"
	"perch/test/testcluster"
)

// place returns FILE:LINE of the line in a test program that ends with that comment.
func place(t *testing.T, source, mark string) string {
	t.Helper()
	line := slices.IndexFunc(strings.Split(read(t, "testdata/"+source), "\n"), func(line string) bool {
		return strings.HasSuffix(line, "// "+mark) || strings.HasSuffix(line, "! "+mark)
	})
	if line < 0 {
		t.Fatalf("%s has no mark %s", source, mark)
	}
	return fmt.Sprintf("%s:%d", source, line+1)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// compile builds a program that needs no MPI.
func compile(t *testing.T, source string, flags ...string) string {
	testcluster.Need(t, "gdb")
	program := filepath.Join(testcluster.Dir(t), strings.TrimSuffix(source, ".c"))
	testcluster.Output(t, exec.Command("gcc", append([]string{"-g", "-Wall", "-Wextra", "-Werror", "-o", program, "testdata/" + source}, flags...)...))
	return program
}

// probed returns the arguments of a run with the file probes.yaml.
func probed(t *testing.T, job ...string) []string {
	return append([]string{testcluster.Binary(t), "probe", "run", "probes.yaml", "--dir", "run", "--"}, job...)
}

// in gives a command a folder of its own, with a probe file.
func in(t *testing.T, cmd *exec.Cmd, file string) *exec.Cmd {
	cmd.Dir = testcluster.Dir(t)
	// Open MPI's launchers race for one folder, and gdb would read each of the components that are left out.
	cmd.Env = append(cmd.Environ(), "TMPDIR="+cmd.Dir, "OMPI_MCA_pml=ob1", "OMPI_MCA_mtl=^ofi,psm,psm2", "OMPI_MCA_btl=self,tcp")
	if err := os.WriteFile(cmd.Dir+"/probes.yaml", []byte(file), 0o644); err != nil {
		t.Fatal(err)
	}
	return cmd
}

func command(t *testing.T, file string, argv ...string) *exec.Cmd {
	return in(t, exec.Command(argv[0], argv[1:]...), file)
}

// A run is one command, with what it printed and saved.
type run struct {
	probe.Result
	NodeList       string `json:"inspected_nodes"`
	stdout, stderr string
	status         int
}

func finish(t *testing.T, cmd *exec.Cmd) *run {
	t.Helper()
	r := new(run)
	r.stdout, r.stderr, r.status = testcluster.Outcome(t, cmd)
	if saved, err := os.ReadFile(cmd.Dir + "/run/report.json"); err == nil {
		if err := json.Unmarshal(saved, r); err != nil {
			t.Fatal(err)
		}
	}
	t.Logf("%v:\n%s%s", cmd.Args, r.stdout, r.stderr)
	return r
}

// readings returns what a probe saw on a rank, a hit at a time.
func (r *run) readings(name string, rank int) string {
	var hits []string
	for _, e := range r.Timeline {
		if e.Probe == name && e.Rank == rank {
			hits = append(hits, e.Detail())
		}
	}
	return strings.Join(hits, "; ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}
