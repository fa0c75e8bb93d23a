package ldd

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"perch/test/testcluster"
)

// trace is what the real loader prints in its trace mode.
type trace struct {
	paths, missing []string
	stop           string // why it gave up, if it did
	unbound        bool   // it names a missing symbol or version
}

var dots = regexp.MustCompile(`/(\./)+`)

var traceLine = regexp.MustCompile(`^\t(?:(.*) => )?(.*?)(?: \(0x[0-9a-f]+\))?\n$`)

func traceOf(t *testing.T, cmd *exec.Cmd) (tr trace) {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(output)) {
		match := traceLine.FindStringSubmatch(line)
		switch _, stop, stopped := strings.Cut(line, "error while loading shared libraries: "); {
		case stopped:
			tr.stop = strings.TrimSpace(stop)
		case match == nil:
			tr.unbound = tr.unbound || strings.Contains(line, "undefined symbol") || strings.Contains(line, ": version `")
		case match[2] == "not found":
			tr.missing = append(tr.missing, match[1])
		case match[2] != vdsoName && match[2] != "statically linked":
			tr.paths = append(tr.paths, (&process{req: Request{Dir: cmd.Dir}}).absolute(match[2]))
		}
	}
	return tr
}

// undotted drops the "./" that the loader keeps when it makes a path absolute.
func undotted(paths ...string) (plain []string) {
	for _, path := range paths {
		plain = append(plain, dots.ReplaceAllString(path, "/"))
	}
	return plain
}

// compareWithTrace checks the order and the spelling of the paths.
func compareWithTrace(t *testing.T, result *Result, tr trace, optional string) {
	t.Helper()
	var paths, missing []string
	for _, l := range result.Libraries {
		if l.Path == "" {
			missing = append(missing, l.Name)
		} else {
			paths = append(paths, l.Path)
		}
	}
	if !slices.Equal(undotted(paths...), undotted(tr.paths...)) {
		t.Errorf("%s loads\n%q\nbut the loader says\n%q", result.Program, paths, tr.paths)
	}
	// The trace also lists an auxiliary filter that is absent, which is no fault.
	set := func(names []string) []string {
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(undotted(names...)))), func(name string) bool { return name == optional })
	}
	if !slices.Equal(set(missing), set(tr.missing)) {
		t.Errorf("%s lacks %q, but the loader says %q", result.Program, missing, tr.missing)
	}
}

// compareStop checks that the loader's error message is among the findings.
func compareStop(t *testing.T, result *Result, stop string) {
	t.Helper()
	file, reason, _ := strings.Cut(stop, ": ")
	reason, _, _ = strings.Cut(reason, ": ")
	if !slices.ContainsFunc(result.Findings, func(f Finding) bool {
		sameReason := strings.Contains(f.Message, reason) || strings.Contains(f.Message, ": it is a ")
		return f.Code == BadLibrary && strings.Contains(undotted(f.Message)[0], strings.TrimPrefix(undotted(file)[0], "./")) && sameReason
	}) {
		t.Errorf("the loader stops with %q", stop)
	}
}

func numberFromEnv(t *testing.T, name, usual string) uint64 {
	n, err := strconv.ParseUint(cmp.Or(os.Getenv(name), usual), 10, 64)
	must(t, err)
	return n
}

// PERCH_LDD_TREES sets the number of trees, and PERCH_LDD_SEED the first seed.
func TestAgreesWithTheLoaderOnRandomTrees(t *testing.T) {
	testcluster.Need(t, "root, to replace the loader's cache")
	first, count := numberFromEnv(t, "PERCH_LDD_SEED", "1"), numberFromEnv(t, "PERCH_LDD_TREES", "300")
	seen := map[string]int{}
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tr := growTree(t, seed)
			result := resolve(t, tr.request)
			compareWithLoader(t, tr.request, result)
			if t.Failed() {
				t.Logf("findings: %+v\n%s", result.Findings, strings.Join(tr.story, "\n"))
			}
			seen[fmt.Sprint("starts ", result.Starts)]++
			for _, f := range result.Findings {
				seen[string(f.Code)]++
			}
			for _, l := range result.Libraries {
				seen[string(l.Rule)]++
			}
		})
	}
	t.Log(seen)
	for _, outcome := range []any{"starts true", "starts false", MissingLibrary, BadLibrary, MissingVersion, MissingSymbol, PreloadIgnored,
		ByPath, ByRPath, ByLibraryPath, ByRunPath, ByCache, ByDefault} {
		if count >= 300 && seen[fmt.Sprint(outcome)] == 0 {
			t.Errorf("no tree had the outcome %v", outcome)
		}
	}
}

func compareWithLoader(t *testing.T, request Request, result *Result) {
	if tr := traceOf(t, request.command("LD_TRACE_LOADED_OBJECTS=1")); tr.stop != "" {
		compareStop(t, result, tr.stop)
	} else {
		compareWithTrace(t, result, tr, libraryName(treeLibraries-1))
	}
	if output, err := request.command().CombinedOutput(); result.Starts != (err == nil) {
		t.Errorf("starts is %v, but the run gave %v: %s", result.Starts, err, output)
	}
	// Immediate binding simulates a run that calls every function.
	if output, err := request.command("LD_BIND_NOW=1").CombinedOutput(); result.OK() != (err == nil) {
		t.Errorf("ok is %v, but the run with LD_BIND_NOW gave %v: %s", result.OK(), err, output)
	}
}

// The loader is asked to list each program as ldd -r would; none is run.
func TestAgreesWithTheLoaderOnEveryProgramInUsrBin(t *testing.T) {
	testcluster.Need(t, "the programs that make test installs")
	paths, err := filepath.Glob("/usr/bin/*")
	must(t, err)
	loader, compared := usualLoader[hostMachine.target], map[string]bool{}
	for _, path := range paths {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil || !isFile(resolved) || compared[resolved] {
			continue
		}
		result, err := Resolve(Request{Program: path, Dir: "/", Env: []string{"PATH=/usr/bin"}})
		if !isStartedBy(loader, resolved) {
			continue
		}
		must(t, err)
		compared[resolved] = true
		cmd := exec.Command(loader, resolved)
		cmd.Env = []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1", "LD_BIND_NOW=1"}
		tr := traceOf(t, cmd)
		compareWithTrace(t, result, tr, "")
		sound := tr.missing == nil && tr.stop == "" && !tr.unbound
		if quiet := !slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.Severity != Note }); quiet != sound {
			t.Errorf("%s: the loader says %+v, and the findings are %+v", path, tr, result.Findings)
		}
	}
	t.Logf("compared %d programs", len(compared))
	if len(compared) < 100 {
		t.Errorf("only %d programs were compared", len(compared))
	}
}

func isStartedBy(loader, path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool {
		name := make([]byte, len(loader))
		_, err := p.ReadAt(name, 0)
		return p.Type == elf.PT_INTERP && err == nil && string(name) == loader
	})
}
