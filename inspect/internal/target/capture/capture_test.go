package capture

import (
	"errors"
	"os"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"perch/inspect/internal/binary/machine"
	"perch/inspect/internal/specimen"
	"perch/test/testcluster"
)

// agentOf names the process that the test binary captures without end, when
// it is started to be killed.
const agentOf = "PERCH_TEST_AGENT_OF"

func TestMain(m *testing.M) {
	pid, err := strconv.Atoi(os.Getenv(agentOf))
	if err != nil {
		m.Run()
		return
	}
	p, err := Open(pid)
	if err == nil {
		_, err = p.Snapshot(AllThreads)
	}
	if err != nil {
		os.Stdout.WriteString("ready\n" + err.Error())
		return
	}
	os.Stdout.WriteString("ready\n")
	for err == nil {
		_, err = p.Snapshot(AllThreads)
	}
}

var builtSubject string

func subject(t *testing.T, mode string) *exec.Cmd {
	if builtSubject == "" {
		builtSubject = specimen.Build(t, "gcc", "-pthread", "testdata/subject.c")
	}
	return exec.Command(builtSubject, mode)
}

func snapshot(t *testing.T, pid int, scope Scope) *Snapshot {
	t.Helper()
	p, err := Open(pid)
	if err != nil {
		t.Fatal(err)
	}
	s, err := p.Snapshot(scope)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func expectLine(t *testing.T, p *specimen.Process, want string) {
	t.Helper()
	if got := p.Line(); got != want {
		t.Errorf("the process printed %q, want %q", got, want)
	}
}

func TestSnapshotCopiesEachThreadInScope(t *testing.T) {
	p := specimen.Start(t, subject(t, "idle"))
	if threads := snapshot(t, p.PID, MainThread).Threads; len(threads) != 1 || threads[0].TID != p.PID {
		t.Errorf("the main thread's snapshot has %+v", threads)
	}
	s := snapshot(t, p.PID, AllThreads)
	if len(s.Threads) != 2 || s.Threads[0].TID != p.PID || s.Pause <= 0 {
		t.Fatalf("snapshot: %+v", s)
	}
	p.Signal(syscall.SIGKILL)
	p.Await(specimen.Zombie)
	for _, thread := range s.Threads {
		if _, ok := machine.Word(thread, thread.Regs.SP()); !ok || thread.State != Running {
			t.Errorf("thread %d in state %d: the stack's copy did not outlive it", thread.TID, thread.State)
		}
	}
}

func TestSignalsCaughtWhileAttachedArePassedOn(t *testing.T) {
	p := specimen.Start(t, subject(t, "signals"))
	for range 200 {
		snapshot(t, p.PID, MainThread)
	}
	p.Signal(syscall.SIGUSR1)
	expectLine(t, p, "lost 0")
}

func startAgent(t *testing.T, cmd *exec.Cmd, pid int) *specimen.Process {
	cmd.Env = append(os.Environ(), agentOf+"="+strconv.Itoa(pid))
	return specimen.Start(t, cmd)
}

func TestKillingTheAgentLosesNoSignalAndLeavesNothingStopped(t *testing.T) {
	p := specimen.Start(t, subject(t, "signals"))
	for i := range 60 {
		agent := startAgent(t, exec.Command(os.Args[0]), p.PID)
		time.Sleep(time.Duration(i) * 20 * time.Microsecond)
		agent.Signal(syscall.SIGKILL)
		p.Await(specimen.Untraced)
	}
	p.Signal(syscall.SIGUSR1)
	expectLine(t, p, "lost 0")
}

func TestAStoppedProcessStaysStopped(t *testing.T) {
	p := specimen.Start(t, subject(t, "idle"))
	p.Signal(syscall.SIGSTOP)
	p.Await(specimen.Stopped)
	for range 3 {
		for _, thread := range snapshot(t, p.PID, MainThread).Threads {
			if thread.State != Stopped {
				t.Errorf("state %d, want Stopped", thread.State)
			}
		}
		p.Await(specimen.Stopped)
	}
	p.Signal(syscall.SIGCONT)
	p.Await(specimen.Asleep)
}

func TestUninterruptibleSleepIsReadAsItLiesAndReleased(t *testing.T) {
	cmd := subject(t, "vfork")
	hold, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	p := specimen.Start(t, cmd)
	p.Await(specimen.Uninterruptible)
	for range 2 {
		thread := snapshot(t, p.PID, AllThreads).Threads[0]
		if thread.State != Uninterruptible || thread.Regs.PC() == 0 || len(thread.stack) == 0 {
			t.Errorf("state %d, PC %#x, %d bytes of stack", thread.State, thread.Regs.PC(), len(thread.stack))
		}
	}
	p.Await(specimen.Untraced)
	hold.Close()
	expectLine(t, p, "went on")
}

func TestThreadsMayComeAndGo(t *testing.T) {
	p := specimen.Start(t, subject(t, "churn"))
	for range 100 {
		snapshot(t, p.PID, AllThreads)
	}
	p.Signal(syscall.SIGUSR1)
	expectLine(t, p, "went on")
}

func TestAProcessWhoseMainThreadExitedIsStillRead(t *testing.T) {
	p := specimen.Start(t, subject(t, "headless"))
	p.Await(specimen.Zombie)
	for _, scope := range []Scope{MainThread, AllThreads} {
		if threads := snapshot(t, p.PID, scope).Threads; len(threads) != 1 || len(threads[0].stack) == 0 {
			t.Errorf("threads: %+v", threads)
		}
	}
}

func TestTwoInspectionsAtOnceTakeTurns(t *testing.T) {
	p := specimen.Start(t, subject(t, "idle"))
	var group sync.WaitGroup
	for range 2 {
		group.Go(func() {
			for range 20 {
				time.Sleep(time.Millisecond)
				process, err := Open(p.PID)
				if err == nil {
					_, err = process.Snapshot(AllThreads)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

func TestAnEndedProcessIsGone(t *testing.T) {
	p := specimen.Start(t, subject(t, "epoll"))
	process, err := Open(p.PID)
	if err != nil {
		t.Fatal(err)
	}
	p.Signal(syscall.SIGKILL)
	p.Await(specimen.Zombie)
	if _, err := process.Snapshot(AllThreads); !errors.Is(err, ErrGone) {
		t.Errorf("Snapshot: %v", err)
	}
	if _, err := Open(p.PID); !errors.Is(err, ErrGone) {
		t.Errorf("Open: %v", err)
	}
}

func TestRealRefusalsNameTheirCause(t *testing.T) {
	agent := testcluster.Dir(t) + "/agent"
	specimen.Run(t, "install", os.Args[0], agent)
	for _, c := range []struct{ mode, owner, want string }{
		{"traced", "alice", "a debugger (capture.test) is attached"},
		{"undumpable", "alice", "not dumpable"},
		{"idle", "bob", "belongs to user id"},
	} {
		p := specimen.Start(t, testcluster.As(t, c.owner, subject(t, c.mode).Args...))
		if said := startAgent(t, testcluster.As(t, "alice", agent), p.PID).Line(); !strings.Contains(said, c.want) {
			t.Errorf("%s: %q, want %q", c.mode, said, c.want)
		}
	}
}

func TestKernelPoliciesAreNamedWithTheirRemedy(t *testing.T) {
	for scope, want := range map[string]string{
		"1": "PR_SET_PTRACER", "2": "sysctl kernel.yama.ptrace_scope=0", "3": "reboot", "0": "SYS_PTRACE", "": "seccomp",
	} {
		if err := (circumstances{self: 1000, owner: 1000, yama: scope}).explain(); !strings.Contains(err.Error(), want) {
			t.Errorf("ptrace_scope %q: %v, want %q", scope, err, want)
		}
	}
}

const someMaps = `00400000-00401000 r-xp 00001000 fe:01 77                   /home/a b/solver (deleted)
damaged
7f00-7f10 rw-p 00000000 00:00 0 
`

func TestMapsKeepSpacesAndMarkDeletion(t *testing.T) {
	maps := ParseMaps(someMaps)
	want := Maps{
		{Start: 0x400000, End: 0x401000, Offset: 0x1000, Device: "fe:01", Inode: 77, Path: "/home/a b/solver", Deleted: true, Executable: true},
		{Start: 0x7f00, End: 0x7f10, Device: "00:00"},
	}
	if !reflect.DeepEqual(maps, want) {
		t.Errorf("got %+v", maps)
	}
}

func FuzzParseMaps(f *testing.F) {
	f.Add(someMaps, uint64(0x400800))
	f.Fuzz(func(t *testing.T, text string, address uint64) {
		if m := ParseMaps(text).Find(address); m != nil && (address < m.Start || address >= m.End) {
			t.Errorf("%#x is not in %+v", address, m)
		}
	})
}
