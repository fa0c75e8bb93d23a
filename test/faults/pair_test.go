package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"perch/api/client"
	"perch/test/slacktest"
	"perch/test/testcluster"
	"perch/test/testserver"
)

// pair is two servers on one PostgreSQL. Its site is that of the second, which follows at first.
type pair struct {
	*site
	first *testserver.Server
	dsn   string
	slack *slacktest.Server
	// trap is a folder with the scontrol and scancel that the first server runs.
	trap string
}

// trapScript is a command of Slurm's, except that one call which has the words in "armed"
// pauses the server that ran it, and reaches Slurm only once "sprung" exists. Unless
// "mortal" exists it ignores its expiry, as a command would that is held up in the network.
const trapScript = `#!/bin/bash
cd %s
if [[ -e armed && "$0 $*" == *"$(<armed)"* ]]; then
	trap '' TERM
	[[ -e mortal ]] || trap '' ALRM
	echo $$ >pid
	kill -STOP $PPID
	mv armed caught
	until [[ -e sprung ]]; do sleep 0.1; done
	%[2]s "$@" >said 2>&1
	mv said landed
	exit
fi
exec %[2]s "$@"
`

// newPair polls only once an hour, so whatever happens was woken.
func newPair(t *testing.T, slurm *testcluster.Cluster, partition string) *pair {
	p := &pair{dsn: testcluster.Postgres(t), trap: testcluster.Dir(t)}
	for _, command := range []string{"scontrol", "scancel"} {
		check(os.WriteFile(filepath.Join(p.trap, command), fmt.Appendf(nil, trapScript, p.trap, must(exec.LookPath(command))), 0o755))
	}
	var settings string
	p.slack, settings = workspace(t, "alice", "carol")
	settings += "poll: 1h\n" + onSlurm(partition) + "database: " + p.dsn
	p.first = testserver.Start(t, "root", settings, append(slurm.Env(), "PATH="+p.trap+":"+os.Getenv("PATH"))...)
	testcluster.Eventually(t, "the first to lead", func() bool { return leads(p.first.URL) })
	p.site = newSite(t, slurm, settings)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the first logged:\n" + p.first.Log())
		}
	})
	return p
}

// pauseFirst returns once every thread has stopped, which on a busy host is well after the signal.
func (p *pair) pauseFirst() {
	check(syscall.Kill(p.first.PID(), syscall.SIGSTOP))
	testcluster.Eventually(p.t, "the first to stop", func() bool {
		return !slices.ContainsFunc(must(procfs.AllThreads(p.first.PID())), func(thread procfs.Proc) bool {
			stat, err := thread.Stat()
			return err != nil || stat.State != "T"
		})
	})
}

// wakeFirst returns once the first knows that it has been replaced.
func (p *pair) wakeFirst() {
	check(syscall.Kill(p.first.PID(), syscall.SIGCONT))
	testcluster.Eventually(p.t, "the first to step down", func() bool { return strings.Contains(p.first.Log(), "lost the lead") })
	if leads(p.first.URL) || !leads(p.server.URL) {
		p.t.Error("the second is not the only leader")
	}
}

// awaitTakeover returns how long it takes from now until the second leads.
func (p *pair) awaitTakeover() time.Duration {
	return timed(func() {
		testcluster.Eventually(p.t, "the second to lead", func() bool { return leads(p.server.URL) })
	})
}

// holdBack pauses the first between its last check of the lease and the command
// that cause brings about, and waits for the takeover.
func (p *pair) holdBack(words string, cause func()) {
	check(os.WriteFile(filepath.Join(p.trap, "armed"), []byte(words), 0o644))
	cause()
	p.awaitFile("caught")
	p.awaitTakeover()
}

// letThrough has Slurm carry out the command that was held back, and wakes the first.
func (p *pair) letThrough() (said string) {
	check(os.WriteFile(filepath.Join(p.trap, "sprung"), nil, 0o644))
	said = p.awaitFile("landed")
	p.wakeFirst()
	return said
}

func (p *pair) awaitFile(name string) (content string) {
	testcluster.Eventually(p.t, "a command to be "+name, func() bool {
		text, err := os.ReadFile(filepath.Join(p.trap, name))
		content = string(text)
		return err == nil
	})
	return content
}

// awaitHolding waits until Slurm has a reservation on its terms or, if it is over, not at all.
func (p *pair) awaitHolding(r *client.Reservation) {
	p.t.Helper()
	testcluster.Eventually(p.t, "Slurm to agree", func() bool {
		held, there := showReservations(p.slurm)[r.SchedulerName]
		return there == isLive(*r) && (!there || held == holding{r.Nodes, held.start, r.End.Unix(), strings.Join(r.Users, ",")})
	})
}

// told counts alice's messages that have the text.
func (p *pair) told(text string) (count int) {
	for _, m := range p.slack.Messages(directChannel("alice")) {
		if strings.Contains(m.String(), text) {
			count++
		}
	}
	return count
}
