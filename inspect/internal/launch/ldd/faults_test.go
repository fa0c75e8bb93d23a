package ldd

import (
	"debug/elf"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"perch/inspect/internal/binary/dynamic"
	"perch/test/testcluster"
)

const (
	emptyMain = "int main(void) { return 0; }"
	callsF    = "int f(void); int main(void) { return f(); }"
	definesF  = "int f(void) { return 0; }"
	shared    = "gcc -shared -fPIC"
)

func needing(names ...string) (dependencies []dynamic.Dependency) {
	for _, name := range names {
		dependencies = append(dependencies, dynamic.Dependency{Tag: elf.DT_NEEDED, Name: name})
	}
	return dependencies
}

func (spec forged) at(t *testing.T, path string) string {
	t.Helper()
	return write(t, path, string(spec.bytes()))
}

func program(needs ...string) forged { return forged{Program: true, Dependencies: needing(needs...)} }

// resolveAndRun also checks the verdict against a real start.
func resolveAndRun(t *testing.T, request Request) *Result {
	t.Helper()
	result := resolve(t, request)
	if output, err := request.command().CombinedOutput(); result.OK() != (err == nil) {
		t.Errorf("ok is %v, but the run gave %v: %s\n%+v", result.OK(), err, output, result.Findings)
	}
	return result
}

func TestHealthyProgramsRaiseNoAlarm(t *testing.T) {
	dir := t.TempDir()
	const usesMPI = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }"
	forms := map[string]Form{
		"/usr/bin/gdb":     Dynamic,
		"/usr/bin/python3": Dynamic,
		"/usr/bin/ldd":     Dynamic,
		compile(t, dir+"/static", emptyMain, "gcc -static"):                                                   Static,
		compile(t, dir+"/static-pie", emptyMain, "gcc -static-pie"):                                           Static,
		compile(t, dir+"/fixed", "extern char **environ; int main(void) { return !environ; }", "gcc -no-pie"): Dynamic,
		compile(t, dir+"/openmpi", usesMPI, "mpicc.openmpi -Wl,--no-as-needed -lmpi_mpifh -lmpi_cxx"):         Dynamic,
		compile(t, dir+"/mpich", usesMPI, "mpicc.mpich -Wl,--no-as-needed -lmpichfort -lmpichcxx"):            Dynamic,
		compile(t, dir+"/libf.so", definesF, shared):                                                          SharedLibrary,
		write(t, dir+"/script", "#!/usr/bin/env python3\nprint()\n"):                                          Dynamic,
		program(vdsoName).at(t, dir+"/needs-vdso"):                                                            Dynamic,
	}
	for path, form := range forms {
		result := resolve(t, Request{Program: path, Env: []string{"PATH=/usr/bin"}})
		wantHealthy(t, result)
		if result.Form != form {
			t.Errorf("%s is %q, want %q", path, result.Form, form)
		}
	}
}

func TestNothingIsRun(t *testing.T) {
	dir := t.TempDir()
	marks := fmt.Sprintf("#include <fcntl.h>\n__attribute__((constructor)) static void mark(void) { creat(%q, 0600); }\n", dir+"/ran")
	loader := compile(t, dir+"/loader", marks+emptyMain, "gcc -static")
	trap := compile(t, dir+"/trap", emptyMain, "gcc -Wl,--dynamic-linker="+loader)
	if _, err := Resolve(Request{Program: trap}); err == nil || !strings.Contains(err.Error(), "not glibc's loader") {
		t.Errorf("a foreign loader gave %v, want that its rules are unknown", err)
	}
	resolve(t, Request{Program: compile(t, dir+"/program", marks+emptyMain, "gcc")})
	if isFile(dir + "/ran") {
		t.Error("the program or its loader was run")
	}
}

func TestSaysWhyACopyWasChosenAndWhatItHides(t *testing.T) {
	dir := t.TempDir()
	p := program("libf.so")
	p.RunPath = new("$ORIGIN/own")
	own, other := forged{}.at(t, dir+"/own/libf.so"), forged{}.at(t, dir+"/other/libf.so")
	foreign := forged{}.bytes()
	foreign[18] = byte(elf.EM_PPC64)
	write(t, dir+"/foreign/libf.so", string(foreign))
	request := Request{Program: p.at(t, dir+"/app")}
	if got := resolve(t, request).library("libf.so"); got.Path != own || got.Why != "RUNPATH of app ($ORIGIN/own)" || got.NeededBy != "app" {
		t.Errorf("got %+v", got)
	}
	request.Env = []string{"LD_LIBRARY_PATH=" + dir + "/foreign:" + dir + "/other"}
	got := resolve(t, request).library("libf.so")
	if got.Path != other || got.Rule != ByLibraryPath || !slices.Equal(got.Hides, []string{own}) ||
		!slices.Equal(got.Skipped, []string{dir + "/foreign/libf.so is built for 64-bit PPC64"}) {
		t.Errorf("got %+v", got)
	}
}

func TestExplainsThatRunPathIsNotInherited(t *testing.T) {
	dir := t.TempDir()
	p := program("liba.so")
	p.RunPath = new(dir + "/lib")
	forged{Dependencies: needing("libb.so")}.at(t, dir+"/lib/liba.so")
	forged{}.at(t, dir+"/lib/libb.so")
	result := resolveAndRun(t, Request{Program: p.at(t, dir+"/app")})
	wantFinding(t, result, MissingLibrary, "libb.so is not found (needed by liba.so)", "not searched: RUNPATH of app", "export LD_LIBRARY_PATH="+dir+"/lib")
}

func TestMissingSymbolStopsTheStartOnlyIfBoundThen(t *testing.T) {
	dir := t.TempDir()
	const source = `int f(void) __asm__("_ZN6solver4stepEi");`
	compile(t, dir+"/new/libf.so", source+definesF, shared)
	compile(t, dir+"/old/libf.so", "int g;", shared)
	for flag, starts := range map[string]bool{"lazy": true, "now": false} {
		app := compile(t, dir+"/app", source+callsF, "gcc -Lnew -lf -Wl,-z,"+flag)
		result := resolveAndRun(t, Request{Program: app, Env: []string{"LD_LIBRARY_PATH=" + dir + "/old:" + dir + "/new"}})
		wantFinding(t, result, MissingSymbol, "solver::step(int)", dir+"/new/libf.so defines it")
		if result.Starts != starts {
			t.Errorf("with -z %s, starts is %v", flag, result.Starts)
		}
	}
}

func TestACopiedVariableMustStillExistInALibrary(t *testing.T) {
	dir := t.TempDir()
	compile(t, dir+"/libf.so", "int table[4];", shared)
	app := compile(t, dir+"/app", "extern int table[4]; int main(void) { return table[0]; }", "gcc -no-pie -fno-pic -L. -lf -Wl,-rpath,$ORIGIN")
	wantHealthy(t, resolveAndRun(t, Request{Program: app}))
	compile(t, dir+"/libf.so", "int other;", shared)
	wantFinding(t, resolveAndRun(t, Request{Program: app}), MissingSymbol, "table")
}

func TestMissingVersionNamesTheNewestAndACopyThatHasIt(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/old/map", "F_1.9 { }; F_1.10 { f; };")
	write(t, dir+"/lib/map", "F_2 { f; };")
	compile(t, dir+"/old/libf.so", definesF, shared+" -Wl,--version-script=map")
	compile(t, dir+"/lib/libf.so", definesF, shared+" -Wl,--version-script=map")
	app := compile(t, dir+"/app", callsF, "gcc -Llib -lf")
	result := resolveAndRun(t, Request{Program: app, Env: []string{"LD_LIBRARY_PATH=" + dir + "/old"}})
	wantFinding(t, result, MissingVersion, "app needs version F_2", "newest is F_1.10", "export LD_LIBRARY_PATH="+dir+"/lib:$LD_LIBRARY_PATH")
	if len(result.Findings) != 1 {
		t.Errorf("one fault gave %+v", result.Findings)
	}

	newer := program("libc.so.6")
	newer.Imports = []forgedSymbol{{Name: "puts", Library: "libc.so.6", Version: "GLIBC_2.999"}}
	wantFinding(t, resolveAndRun(t, Request{Program: newer.at(t, app)}), MissingVersion, "GLIBC_2.999", "built on a newer system")
}

func TestALibraryMayLeaveSymbolsToItsProgram(t *testing.T) {
	plugin := compile(t, t.TempDir()+"/plugin.so", "int host(void); int f(void) { return host(); }", shared)
	must(t, os.Chmod(plugin, 0o644))
	result := resolve(t, Request{Program: plugin})
	if f := wantFinding(t, result, MissingSymbol, "host"); f.Severity != Warning || !result.OK() {
		t.Errorf("got %+v", result.Findings)
	}
}

func TestProgramsThatTheKernelRefuses(t *testing.T) {
	dir := t.TempDir()
	whole := read(t, compile(t, dir+"/whole", emptyMain, "gcc"))
	foreign := []byte(whole)
	foreign[18] = byte(elf.EM_PPC64)
	must(t, os.Chmod(write(t, dir+"/plain", whole), 0o644))
	for _, c := range []struct {
		path string
		code Code
		says string
	}{
		{compile(t, dir+"/alien", emptyMain, "gcc -Wl,--dynamic-linker=/absent/ld.so"), MissingInterpreter, "/absent/ld.so does not exist"},
		{write(t, dir+"/foreign", string(foreign)), WrongArchitecture, "PPC64"},
		{write(t, dir+"/cut", whole[:5000]), BadFormat, "cut short"},
		{write(t, dir+"/empty", ""), BadFormat, "is empty"},
		{write(t, dir+"/windows", "MZ\x90\x00"), BadFormat, "neither"},
		{compile(t, dir+"/part.o", emptyMain, "gcc -c"), BadFormat, "only ET_DYN and ET_EXEC"},
		{dir + "/plain", NotExecutable, "chmod +x"},
	} {
		wantFinding(t, resolveAndRun(t, Request{Program: c.path}), c.code, c.says)
	}
}

func TestWhatIsNotAFileIsNamedAndNeverOpened(t *testing.T) {
	dir := testcluster.Dir(t)
	must(t, syscall.Mkfifo(dir+"/pipe", 0o777))
	must(t, os.Symlink("loop", dir+"/loop"))
	must(t, os.Symlink("gone", dir+"/dangling"))
	socket, err := net.Listen("unix", dir+"/socket")
	must(t, err)
	defer socket.Close()
	for path, says := range map[string]string{
		dir + "/pipe": "named pipe", "/dev/zero": "device", dir: "folder", dir + "/socket": "socket",
		dir + "/loop": "too many levels", dir + "/dangling": "broken link to gone", dir + "/absent": "does not exist",
	} {
		wantFinding(t, resolve(t, Request{Program: path}), NoProgram, says)
		wantFinding(t, resolve(t, Request{Program: write(t, dir+"/script", "#!"+path+"\n")}), MissingInterpreter, says)
		if resolve(t, Request{Program: program(path).at(t, dir+"/app")}).Starts {
			t.Errorf("%s passes for a library", path)
		}
	}
	wantFinding(t, resolve(t, Request{Program: "absent", Dir: dir}), NoProgram, "nor on PATH")
}

func TestNoExecMountStopsProgramsAndLibraries(t *testing.T) {
	testcluster.Need(t, "root, to mount a file system")
	dir, mount := testcluster.Dir(t), testcluster.Dir(t)
	must(t, syscall.Mount("tmpfs", mount, "tmpfs", syscall.MS_NOEXEC, ""))
	defer func() { must(t, syscall.Unmount(mount, 0)) }()
	wantFinding(t, resolveAndRun(t, Request{Program: program().at(t, mount+"/app")}), NotExecutable, "noexec")
	library := forged{}.at(t, mount+"/libf.so")
	wantFinding(t, resolveAndRun(t, Request{Program: program(library).at(t, dir+"/app")}), BadLibrary, "noexec")
}

func TestPrivilegedProgramsIgnoreTheEnvironmentAndOrigin(t *testing.T) {
	testcluster.Need(t, "root, to give a file away")
	dir := testcluster.Dir(t)
	forged{}.at(t, dir+"/libf.so")
	for runPath, starts := range map[string]bool{"": false, "$ORIGIN": false, dir: true} {
		p := program("libf.so")
		p.RunPath = &runPath
		app := p.at(t, dir+"/app")
		const nobody = 65534
		must(t, os.Chown(app, nobody, nobody))
		must(t, os.Chmod(app, 0o755|os.ModeSetuid))
		result := resolveAndRun(t, Request{Program: app, Env: []string{"LD_LIBRARY_PATH=" + dir, "LD_PRELOAD=/absent.so"}})
		wantFinding(t, result, EnvironmentIgnored)
		if result.Starts != starts {
			t.Errorf("with RUNPATH %q, starts is %v", runPath, result.Starts)
		}
	}
}

func TestOddElementsOfLibraryPathAreNoted(t *testing.T) {
	app := program().at(t, t.TempDir()+"/app")
	for list, says := range map[string]string{"/usr:": "empty element", "~/lib": "literally", "$HOME/lib": "literally", "lib": "working folder", "/usr/lib\r": "white space", app: "is a file"} {
		result := resolve(t, Request{Program: app, Env: []string{"LD_LIBRARY_PATH=" + list}})
		if wantFinding(t, result, OddSearchPath, says); !result.OK() {
			t.Errorf("%q is no fault", list)
		}
	}
}

func TestTwoMPILibrariesAreAFaultButAProfilerIsNot(t *testing.T) {
	dir := t.TempDir()
	const initialises = "#include <mpi.h>\nint f(void) { return MPI_Init(0, 0); }"
	compile(t, dir+"/libf.so", initialises, "mpicc.mpich -shared -fPIC")
	mixed := compile(t, dir+"/mixed", "#include <mpi.h>\nint f(void); int main(void) { f(); return MPI_Finalize(); }", "mpicc.openmpi -L. -lf -Wl,-rpath,$ORIGIN")
	result := resolve(t, Request{Program: mixed})
	wantFinding(t, result, TwoMPIs, "is Open MPI, needed by mixed", "is MPICH or a relative, needed by libf.so")
	if result.OK() || !result.Starts {
		t.Errorf("ok is %v and starts %v", result.OK(), result.Starts)
	}

	pure := compile(t, dir+"/pure", callsF, "mpicc.mpich -L. -lf -Wl,-rpath,$ORIGIN")
	profiler := compile(t, dir+"/libmpiP.so", "int PMPI_Init(); int MPI_Init() { return PMPI_Init(); }", shared)
	shim := compile(t, dir+"/libshim.so", "#include <dlfcn.h>\nvoid *PMPI_Init() { return dlsym(0, \"\"); } void MPI_Init() {}", shared)
	wantHealthy(t, resolve(t, Request{Program: pure, Env: []string{"LD_PRELOAD=" + profiler + " " + shim}}))
}

func TestLibrariesOpenedAtRunTime(t *testing.T) {
	dir := t.TempDir()
	forged{}.at(t, dir+"/libgood.so.1")
	forged{Dependencies: needing("libdeep.so")}.at(t, dir+"/libbroken.so")
	const source = `#include <dlfcn.h>
		#include <stdio.h>
		int main(void) {
			puts("could not find libprose.so"); puts("lib%s.so");
			return !dlopen("libgood.so.1", 1) + !dlopen("libabsent.so.2", 1) + !dlopen("libbroken.so", 1);
		}`
	for _, layout := range []string{"separate-code", "noseparate-code"} {
		result := resolve(t, Request{Program: compile(t, dir+"/app", source, "gcc -Wl,-rpath,$ORIGIN,-z,"+layout)})
		if len(result.Opened) != 3 || result.library("libgood.so.1").Path != dir+"/libgood.so.1" || !result.OK() {
			t.Errorf("opened %+v, ok %v", result.Opened, result.OK())
		}
		if text := fmt.Sprint(result.Findings); !strings.Contains(text, "libabsent.so.2 at run time") || !strings.Contains(text, "it needs libdeep.so") {
			t.Errorf("findings: %s", text)
		}
	}
	onlyNames := compile(t, dir+"/names", `int puts(const char *); int main(void) { return puts("libgood.so.1"); }`, "gcc")
	if opened := resolve(t, Request{Program: onlyNames}).Opened; opened != nil {
		t.Errorf("without dlopen it opens %+v", opened)
	}
}

// A software stack such as Nix or EESSI brings a loader with other folders built in.
func TestAPrivateLoaderHasItsOwnFolders(t *testing.T) {
	testcluster.Need(t, "root, and a /run of its own")
	dir := t.TempDir()
	usual := usualLoader[hostMachine.target]
	last := "\x00/lib/\x00/usr/lib/\x00"
	loader := write(t, dir+"/ld.so", strings.ReplaceAll(read(t, usual), last, "\x00/lib/\x00/run/lib/\x00"))
	must(t, os.Symlink(testcluster.Dir(t), "/run/lib"))
	defer os.Remove("/run/lib")
	compile(t, "/run/lib/libf.so", definesF, shared)
	app := compile(t, dir+"/app", callsF, "gcc -L/run/lib -lf -Wl,--dynamic-linker="+loader)
	result := resolveAndRun(t, Request{Program: app})
	if got := result.library("libf.so"); got.Path != "/run/lib/libf.so" || got.Rule != ByDefault {
		t.Errorf("got %+v", got)
	}
}

func TestAgreesWithArmsLoader(t *testing.T) {
	const system = "/usr/aarch64-linux-gnu/lib"
	dir := t.TempDir()
	arm := &cpu{target: dynamic.ARM64, flags: map[string]bool{"atomics": true}}
	for _, sub := range []string{"", "/atomics", "/glibc-hwcaps/x86-64-v2"} {
		compile(t, dir+"/aarch64"+sub+"/libf.so", definesF, "aarch64-linux-gnu-gcc -shared")
	}
	app := compile(t, dir+"/app", callsF, "aarch64-linux-gnu-gcc -Laarch64 -lf -Wl,-rpath,$ORIGIN/$PLATFORM,--dynamic-linker="+system+"/ld-linux-aarch64.so.1")
	result := resolve(t, Request{Program: app, Env: []string{"LD_LIBRARY_PATH=" + system}, cpu: arm})
	wantHealthy(t, result)
	emulated := exec.Command("qemu-aarch64", "-cpu", "neoverse-n1", "-E", "LD_LIBRARY_PATH="+system, "-E", "LD_TRACE_LOADED_OBJECTS=1", app)
	compareWithTrace(t, result, traceOf(t, emulated), "")

	compile(t, filepath.Dir(result.library("libf.so").Path)+"/libf.so", "int g;", "aarch64-linux-gnu-gcc -shared")
	wantFinding(t, resolve(t, Request{Program: app, Env: []string{"LD_LIBRARY_PATH=" + system}, cpu: arm}), MissingSymbol, "uses f,", "first such call")
}
