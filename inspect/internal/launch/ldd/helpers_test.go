package ldd

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"perch/test/testcluster"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes an executable file and its folders.
func write(t testing.TB, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
}

// replaceSystemFile changes a file in the isolation's private /etc until the test ends.
func replaceSystemFile(t *testing.T, path, content string) {
	t.Helper()
	testcluster.Need(t, "root, and an /etc of its own")
	original, err := os.ReadFile(path)
	existed := err == nil
	t.Cleanup(func() {
		if existed {
			must(t, os.WriteFile(path, original, 0o644))
		} else {
			must(t, os.Remove(path))
		}
	})
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

// compile builds C source into output with a command such as "gcc -shared".
func compile(t *testing.T, output, source, command string) string {
	t.Helper()
	words := strings.Fields(command)
	if words[0] != "gcc" {
		testcluster.Need(t, words[0])
	}
	cmd := exec.Command(words[0], slices.Concat([]string{"-o", output, write(t, output+".c", source)}, words[1:])...)
	cmd.Dir = filepath.Dir(output)
	run(t, cmd)
	return output
}

func resolve(t *testing.T, request Request) *Result {
	t.Helper()
	result, err := Resolve(request)
	must(t, err)
	return result
}

// command starts a request's program for real.
func (r Request) command(moreEnv ...string) *exec.Cmd {
	return &exec.Cmd{Path: r.Program, Args: []string{r.Program}, Dir: r.Dir, Env: append(append([]string{}, r.Env...), moreEnv...)}
}

// wantFinding returns the first finding with a code, which must mention each of the words.
func wantFinding(t *testing.T, result *Result, code Code, words ...string) Finding {
	t.Helper()
	i := slices.IndexFunc(result.Findings, func(f Finding) bool { return f.Code == code })
	if i < 0 {
		t.Fatalf("no %s among %+v", code, result.Findings)
	}
	f := result.Findings[i]
	text := strings.Join(append([]string{f.Message, f.Remedy}, f.Evidence...), "\n")
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s does not mention %q:\n%s", code, word, text)
		}
	}
	return f
}

func wantHealthy(t *testing.T, result *Result) {
	t.Helper()
	if !result.OK() || len(result.Findings) > 0 {
		t.Errorf("%s: starts %v, with findings %+v", result.Program, result.Starts, result.Findings)
	}
}

func (r *Result) library(name string) Library {
	for _, l := range slices.Concat(r.Libraries, r.Opened) {
		if l.Name == name {
			return l
		}
	}
	return Library{}
}
