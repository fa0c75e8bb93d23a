package slurmtest

import (
	"os"
	"strings"
	"testing"

	"perch/internal/text/plain"
	"perch/test/testcluster"
)

func TestASignalReachesOnlyTheChosenRanks(t *testing.T) {
	t.Parallel()
	mpi := testcluster.MPICH
	j := submit(t, "alice", plain.Shell(mpi.Mpirun(4, wrapped(waits[mpi](), "idle")...)...), "-N2", "--ntasks-per-node=2")
	j.await("pid", 4)
	perch(t, "signal", "BOGUS", "--job", j.id).expect(2, `not a signal`)
	perch(t, "signal", "usr1", "--job", j.id, "--ranks", "1,3").expect(0, `^sent SIGUSR1 to ranks 1,3$`)
	j.await("poked", 2)

	perch(t, "signal", "SIGSTOP", "--job", j.id, "--ranks", "2").expect(0)
	perch(t, "ps", "--job", j.id).expect(1, `warning: rank 2: stopped`)
	perch(t, "signal", "CONT", "--job", j.id).expect(0, `ranks 0-3`)

	// Had a wrapper or a launcher been signalled, the job would fail.
	perch(t, "signal", "12", "--job", j.id).expect(0, `SIGUSR2`)
	cluster().Await(j.id, "COMPLETED")
	if out := j.output(); strings.Count(out, "poked") != 2 || !strings.Contains(out, "poked 1") || !strings.Contains(out, "poked 3") {
		t.Errorf("the wrong ranks were signalled:\n%s", out)
	}
}

func TestExecFoldsEqualOutputs(t *testing.T) {
	t.Parallel()
	j := sleepers(t, "alice")
	run := func(args ...string) outcome { return perch(t, append([]string{"exec", "--job", j.id}, args...)...) }
	run("sh", "-c", `echo $JOB_ONLY $PWD rank=$SLURM_PROCID`).expect(0, `3 nodes: all alike`, `^n\[.*\]\n  yes `+j.dir+` rank=$`)
	run("sh", "-c", `[ $PERCH_RANKS != 1 ] || { printf '\033[2Jodd'; exit 3; }`).
		expect(1, `2 different results; failed on 1`, `^n\d: exit status 3\n  \\x1b\[2Jodd$`)
	run("--each-rank", "--ranks", "0,2", "cat", "/proc/{pid}/comm").expect(0, `^ranks 0,2 on n.*\n  sleep$`)
	run("--ranks", "1", "true").expect(0, `^ran on 1 node$`)
	run("--kill-after=2s", "sh", "-c", "echo begun; sleep 300").expect(1, `killed after 2s`, `begun`)
	run("no-such-command").expect(1, `not found`)

	// Output that does not compress takes hundreds of lines from each node at once.
	report := decode[struct {
		Groups []struct {
			Output    string
			Truncated bool
		}
	}](run("--json", "sh", "-c", "base64 /dev/urandom | head -c 300000").expect(0))
	for _, group := range report.Groups {
		if len(report.Groups) != 3 || len(group.Output) != 256<<10 || !group.Truncated {
			t.Errorf("%d groups, one of %d bytes", len(report.Groups), len(group.Output))
		}
	}
}

func TestASavedReportReadsTheSame(t *testing.T) {
	t.Parallel()
	j := sleepers(t, "alice")
	saved, page := j.dir+"/saved.json", j.dir+"/page.html"
	for _, command := range [][]string{{"ps"}, {"signal", "CONT"}, {"preflight"}, {"watch", "--duration=1ms"}, {"report"}, {"exec"}} {
		args := append(command, "--job", j.id, "--save", saved, "--html", page)
		if command[0] == "exec" {
			args = append(args, "echo", "<script>alert(1)</script>")
		}
		first := perch(t, args...)
		again := perch(t, "view", saved).expect(first.status)
		html, err := os.ReadFile(page)
		must(t, err)
		if first.status == 2 || again.stdout != first.stdout || perch(t, "view", saved, "--format=html").stdout != string(html) {
			t.Errorf("%s reads differently once saved", command[0])
		}
		if strings.Count(string(html), "<script") != 1 || strings.Contains(string(html), " style=") {
			t.Errorf("the page of %s has a script or style that its policy blocks", command[0])
		}
	}
	if info, err := os.Stat(saved); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read a saved report: %v, %v", info.Mode(), err)
	}
	perch(t, "view", page).expect(2, `page.html: not a whole report`)
	perch(t, "ps", "--job", j.id, "--save", "/dev/full").expect(2, `^3 ranks`, `not saved`)
}

func TestWhatWouldLoseAReportOrWidenATargetIsRefusedFirst(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		"no such file":      {"--save", "/no/such/folder"},
		"permission denied": {"--html", "/page.html"},
		"is a folder":       {"--html", "/tmp"},
		"name is needed":    {"--html", "--json"},
		"different files":   {"--html", "/tmp/a", "--save", "/tmp/./a"},
		"--ranks is empty":  {"--ranks", ""},
		"--job is empty":    {"--job", " "},
	} {
		perch(t, append([]string{"signal", "CONT", "--job", "999999"}, flags...)...).expect(2, want)
	}
}

func TestAJobThatEndsMeanwhileIsSaidTo(t *testing.T) {
	t.Parallel()
	j := sleepers(t, "alice")
	// The status depends on whether a node still gets its answer out.
	o := perch(t, "exec", "--job", j.id, "sh", "-c", "scancel "+j.id+"; sleep 20")
	o.expect(max(1, o.status), `job \d+ ended during the inspection`)
}

func TestAProcessThatEndsMeanwhileIsNoReport(t *testing.T) {
	t.Parallel()
	finish(t, cluster().Command("alice", "sh", "-c", `sleep 1 & "$0" ps --pid $! --window 2s`, testcluster.Binary(t))).expect(2, `ranks have ended|not running`)
}
