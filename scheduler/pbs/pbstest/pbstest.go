// Package pbstest holds what the tests on a real PBS share.
package pbstest

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"perch/test/testcluster"
)

// restartVariable holds a line of shell that restarts PBS's server.
const restartVariable = "PERCH_TEST_PBS_RESTART"

// Restart restarts PBS's server, the only way to free the nodes that a clash with maintenance strands.
func Restart(t testing.TB) {
	t.Helper()
	line := os.Getenv(restartVariable)
	if line == "" {
		t.Fatalf("set %s to a command that restarts pbs_server", restartVariable)
	}
	testcluster.Output(t, exec.Command("/bin/sh", "-c", line))
	testcluster.Eventually(t, "PBS to be back", func() bool {
		nodes, noNodes := exec.Command("pbsnodes", "-l").Output()
		sched, noSched := exec.Command("qmgr", "-c", "list sched state").Output()
		return noNodes == nil && noSched == nil && len(nodes) == 0 && !strings.Contains(string(sched), "down")
	})
}
