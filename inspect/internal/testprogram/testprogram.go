// Package testprogram builds and starts the small programs that tests of the
// stack engine look into.
package testprogram

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"perch/test/testcluster"
)

// Build compiles with "-g -O2" and then the arguments, and returns the path of
// the result, in a folder of its own.
func Build(t testing.TB, compiler string, arguments ...string) string {
	t.Helper()
	program := filepath.Join(testcluster.Dir(t), "program")
	Run(t, slices.Concat([]string{compiler, "-Wall", "-Wextra", "-Werror", "-g", "-O2", "-o", program}, arguments)...)
	return program
}

// Run runs a command that must succeed, and returns its output.
func Run(t testing.TB, argv ...string) string {
	t.Helper()
	if argv[0] != "gcc" && argv[0] != "sh" {
		testcluster.Need(t, argv[0])
	}
	return testcluster.Output(t, exec.Command(argv[0], argv[1:]...))
}

// Process is a running test program.
type Process struct {
	PID    int
	t      testing.TB
	output *bufio.Scanner
}

// Start starts a command, and waits for it to print "ready". It is killed with
// its children when the test ends.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setpgid, cmd.Stderr = true, os.Stderr
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// Both fail if the test has ended it already.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	p := &Process{PID: cmd.Process.Pid, t: t, output: bufio.NewScanner(output)}
	if line := p.Line(); line != "ready" {
		t.Fatalf("%s printed %q before it was ready", cmd, line)
	}
	return p
}

// Line waits for the next line of output; it is "" if the process has ended.
func (p *Process) Line() string {
	p.output.Scan()
	return p.output.Text()
}

// Signal sends the process a signal.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := syscall.Kill(p.PID, signal); err != nil {
		p.t.Fatal(err)
	}
}

// Await waits until the main thread's status has a line with this prefix.
func (p *Process) Await(line string) {
	p.t.Helper()
	testcluster.Eventually(p.t, fmt.Sprintf("the status line %q", line), func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID))
		return strings.Contains(string(status), "\n"+line)
	})
}

// Lines of a status, for Await.
const (
	Asleep          = "State:\tS"
	Stopped         = "State:\tT"
	Uninterruptible = "State:\tD"
	Zombie          = "State:\tZ"
	Untraced        = "TracerPid:\t0\n"
)

// At returns "file:line" for the line of a source file that is marked "at: name".
func At(t testing.TB, source, name string) string {
	t.Helper()
	text, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool {
		return strings.Contains(line+" ", "at: "+name+" ")
	})
	if i < 0 {
		t.Fatalf("no line of %s is marked %q", source, name)
	}
	return fmt.Sprintf("%s:%d", filepath.Base(source), i+1)
}
