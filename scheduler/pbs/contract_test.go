//go:build pbs

package pbs

import (
	"cmp"
	"os"
	"testing"
	"time"

	"perch/scheduler/internal/contract"
)

// The tests with this tag run against the PBS on PATH; docs/schedulers.md says
// what they need of it.

// stranger is a user other than the one who runs the tests.
var stranger = cmp.Or(os.Getenv("PERCH_TEST_STRANGER"), "nobody")

func TestContract(t *testing.T) {
	t.Setenv("TZ", "Asia/Kathmandu") // it must not reach PBS's commands
	t.Setenv("PERCH_MPIEXEC", cmp.Or(os.Getenv("PERCH_MPIEXEC"), "mpiexec.mpich"))
	contract.Run(t, contract.World{Backend: New(os.Getenv("PERCH_PBS_SSH")), Account: "proja", Stranger: stranger, Limit: time.Second})
}
