package slurm

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"perch/internal/testcluster"
	"perch/scheduler"
	"perch/scheduler/internal/contract"
)

func TestMain(m *testing.M) {
	contract.Main(m, func() scheduler.Session { return New("") })
}

// long turns on the rules that wait for Slurm's timers, which takes minutes.
var long = os.Getenv("PERCH_TEST_LONG") != ""

// TestContract runs itself again as the user in question, since the suite
// changes the environment and the directory.
func TestContract(t *testing.T) {
	if conf := os.Getenv("CONTRACT_SLURM_CONF"); conf != "" {
		world := contract.World{Backend: New(conf), Account: "proja", Stranger: "alice"}
		if long {
			world.Limit = time.Minute
		}
		contract.Run(t, world)
		return
	}
	t.Parallel()
	self := testcluster.Dir(t) + "/slurm.test"
	testcluster.Output(t, exec.Command("install", os.Args[0], self))
	run := func(t *testing.T, cluster *testcluster.Cluster, user string) {
		suite := testcluster.As(t, user, self, "-test.run=^TestContract$", "-test.v")
		suite.Env = append(suite.Env, "CONTRACT_SLURM_CONF="+cluster.Conf, "TMPDIR=/tmp",
			// None of these may reach Slurm's commands.
			"TZ=Asia/Kathmandu", "SLURM_TIME_FORMAT=relative", "SQUEUE_USERS=nobody", "SINFO_PARTITION=nosuch", "SCANCEL_USER=nobody")
		t.Log(testcluster.Output(t, suite))
	}
	t.Run("AsRootWithoutAccounting", func(t *testing.T) {
		t.Parallel()
		run(t, testcluster.Slurm(t), "root")
	})
	t.Run("AsOperatorWithAccounting", func(t *testing.T) {
		t.Parallel()
		cluster := testcluster.Slurm(t, testcluster.Accounting())
		cluster.Run("root", "sacctmgr", "-i", "add", "user", "perch", "Account=proja")
		testcluster.Eventually(t, "perch to join proja", func() bool {
			return cluster.Command("perch", "sbatch", "--test-only", "--account=proja", "--wrap=true").Run() == nil
		})
		run(t, cluster, "perch")
	})
}
