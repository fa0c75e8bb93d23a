// Check measures what perch check adds to an 8-byte ping-pong, and whether its
// memory grows with the length of the run.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"perch/internal/testcluster"
)

// repetitions is how many runs each figure is the median of.
const repetitions = 3

// A sample is one run of testdata/pingpong.c.
type sample struct {
	bypassed, median, mean float64 // one-way latencies, in nanoseconds
	rounds                 int
	rankKiB, monitorKiB    int64
}

type bench struct {
	t       testcluster.T
	mpi     testcluster.MPI
	program string
}

func main() {
	testcluster.Main(func(t testcluster.T) {
		// The compiler's memory must not count as the first run's.
		warm := exec.Command(testcluster.Binary(t), "check", "--", "true")
		warm.Dir = testcluster.Dir(t)
		_ = warm.Run() // it builds the library, and then finds no MPI
		for _, mpi := range testcluster.MPIs {
			source := filepath.Join(testcluster.Root(t), "internal/bench/check/testdata/pingpong.c")
			b := bench{t, mpi, mpi.Compile(t, source)}
			b.latency("checks", 25, nil)
			b.latency("checks and trace", 50, []string{"--trace-quietly", "--trace-limit", "10GB"})
			b.memory()
		}
	})
}

func (b bench) show(what, figure, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Printf("check: %-36s %-62s target %s: %s\n", fmt.Sprintf("%s, %s", b.mpi, what), figure, target, verdict)
}

// run runs the ping-pong bare if perch is empty, and otherwise under that command.
func (b bench) run(perch []string, seconds, mode string) (s sample) {
	argv := slices.Concat(perch, b.mpi.Mpirun(2, "-bind-to", "core", b.program, seconds, mode))
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = testcluster.Dir(b.t)
	defer os.RemoveAll(cmd.Dir)
	cmd.Env = append(os.Environ(), "OMPI_MCA_mpi_yield_when_idle=0")
	output := testcluster.Output(b.t, cmd)
	if _, err := fmt.Fscan(strings.NewReader(output), &s.bypassed, &s.median, &s.mean, &s.rounds, &s.rankKiB); err != nil {
		b.t.Fatalf("the ping-pong printed %q: %v", output, err)
	}
	s.monitorKiB = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	return s
}

func (b bench) checker(flags ...string) []string {
	return slices.Concat([]string{testcluster.Binary(b.t), "check"}, flags, []string{"--"})
}

func percent(base, figure float64) float64 { return 100 * (figure - base) / base }

// latency compares blocks of one run, since two runs can land on cores that
// are twice as far apart. The whole-run mean also counts the time that the
// monitor takes from the ranks, which on two cores is all of its own.
func (b bench) latency(what string, target float64, flags []string) {
	var paired []sample
	var bare, checked []float64
	for range repetitions {
		paired = append(paired, b.run(b.checker(flags...), "0.5", "paired"))
		bare = append(bare, b.run(nil, "0.5", "plain").mean)
		checked = append(checked, b.run(b.checker(flags...), "0.5", "plain").mean)
	}
	slices.SortFunc(paired, func(x, y sample) int {
		return int(100 * (percent(x.bypassed, x.median) - percent(y.bypassed, y.median)))
	})
	s := paired[repetitions/2]
	added := percent(s.bypassed, s.median)
	b.show(what, fmt.Sprintf("%.0f ns bare, %.0f ns checked: %+.0f%%", s.bypassed, s.median, added), fmt.Sprintf("+%.0f%%", target), added <= target)
	slices.Sort(bare)
	slices.Sort(checked)
	fmt.Printf("check: %-36s whole-run means: %.0f ns bare, %.0f ns checked\n", "", bare[repetitions/2], checked[repetitions/2])
}

// memory uses tags that change, so that every event goes through the journal and the replay.
func (b bench) memory() {
	const slackKiB, monitorSlack = 1 << 10, 1.25
	short, long := b.run(b.checker(), "1.5", "varied"), b.run(b.checker(), "12", "varied")
	rounds := fmt.Sprintf("after %d and %d rounds", short.rounds, long.rounds)
	b.show("a rank's memory", fmt.Sprintf("%d and %d KiB %s", short.rankKiB, long.rankKiB, rounds), "no growth", long.rankKiB <= short.rankKiB+slackKiB)
	b.show("the monitor's memory", fmt.Sprintf("%d and %d KiB %s", short.monitorKiB, long.monitorKiB, rounds), "no growth",
		float64(long.monitorKiB) <= monitorSlack*float64(short.monitorKiB))
	fmt.Printf("check: %-36s with no loop to skip: %.0f ns median, %.0f ns mean\n", "", long.median, long.mean)
}
