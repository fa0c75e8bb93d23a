// Check measures what perch check adds to a halo exchange with computation, and
// whether its memory grows with the length of the run.
package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"perch/test/testcluster"
)

// A sample is one run of testdata/halo.c.
type sample struct {
	seconds             float64
	rankKiB, monitorKiB int64
}

type bench struct {
	t       testcluster.T
	mpi     testcluster.MPI
	program string
}

func main() {
	testcluster.Main(func(t testcluster.T) {
		for _, mpi := range testcluster.MPIs {
			source := filepath.Join(testcluster.Root(t), "test/bench/check/testdata/halo.c")
			b := bench{t, mpi, mpi.Compile(t, source, "-O2")}
			b.addedTime("added time")
			b.addedTime("added time with a trace", "--trace-quietly")
			b.memory()
		}
	})
}

func (b bench) show(what, figure, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Printf("check: %-34s %-64s target %s: %s\n", fmt.Sprintf("%s, %s", b.mpi, what), figure, target, verdict)
}

// run runs the solver bare if perch is empty, and otherwise under that command.
func (b bench) run(perch []string, edge, steps int) (s sample) {
	// The peak that wait reports would be this process's own, if that is higher.
	parentsPeak := []string{"sh", "-c", `"$@" && awk '/^VmHWM/ { print $2 }' /proc/$PPID/status`, "sh"}
	argv := slices.Concat(perch, parentsPeak, b.mpi.Mpirun(2, "-bind-to", "core", b.program, strconv.Itoa(edge), strconv.Itoa(steps)))
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = testcluster.Dir(b.t)
	defer os.RemoveAll(cmd.Dir)
	cmd.Env = append(os.Environ(), "OMPI_MCA_mpi_yield_when_idle=0")
	output, complaints, status := testcluster.Outcome(b.t, cmd)
	if _, err := fmt.Fscan(strings.NewReader(output), &s.seconds, &s.rankKiB, &s.monitorKiB); err != nil || status != 0 {
		b.t.Fatalf("the solver printed %q and ended with status %d:\n%s", output, status, complaints[max(len(complaints)-2000, 0):])
	}
	return s
}

func (b bench) checker(flags ...string) []string {
	return slices.Concat([]string{testcluster.Binary(b.t), "check"}, flags, []string{"--"})
}

// addedTime takes bare and checked runs in turn, since a virtual machine's speed drifts, and shows the middle pair.
func (b bench) addedTime(what string, flags ...string) {
	const edge, steps, repetitions, target = 96, 1000, 7, 5
	type pair struct{ bare, checked float64 }
	added := func(p pair) float64 { return 100 * (p.checked - p.bare) / p.bare }
	var pairs []pair
	for range repetitions {
		pairs = append(pairs, pair{b.run(nil, edge, steps).seconds, b.run(b.checker(flags...), edge, steps).seconds})
	}
	slices.SortFunc(pairs, func(x, y pair) int { return cmp.Compare(added(x), added(y)) })
	p := pairs[repetitions/2]
	figure := fmt.Sprintf("%.0f → %.0f µs a step, %+.1f%% (%+.1f to %+.1f)",
		p.bare*1e6/steps, p.checked*1e6/steps, added(p), added(pairs[0]), added(pairs[repetitions-1]))
	b.show(what, figure, fmt.Sprintf("+%d%%", target), added(p) <= target)
}

// memory uses a small cube, so that a run of seconds has a million messages.
func (b bench) memory() {
	const edge, steps, longer, rankSlackKiB, monitorSlack = 24, 50_000, 6, 1 << 10, 1.25
	short, long := b.run(b.checker(), edge, steps), b.run(b.checker(), edge, longer*steps)
	after := fmt.Sprintf("after %d and %d steps", steps, longer*steps)
	b.show("a rank's memory", fmt.Sprintf("%d and %d KiB %s", short.rankKiB, long.rankKiB, after), "no growth", long.rankKiB <= short.rankKiB+rankSlackKiB)
	b.show("the monitor's memory", fmt.Sprintf("%d and %d KiB %s", short.monitorKiB, long.monitorKiB, after), "no growth",
		float64(long.monitorKiB) <= monitorSlack*float64(short.monitorKiB))
}
