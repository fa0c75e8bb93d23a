// Check measures what perch check adds to an 8-byte ping-pong, and whether its
// memory grows with the length of the run.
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
	"time"

	"perch/test/testcluster"
)

const (
	// repetitions is how many pairs of runs each figure is the median of.
	repetitions = 9
	// rounds is long enough for the monitor's work to show in the mean.
	rounds = 1_000_000
	// tracedRounds fit into a trace of the default size, so that every call is traced.
	tracedRounds = 125_000
)

// A sample is one run of testdata/pingpong.c.
type sample struct {
	mean, median        float64 // one-way latencies, in nanoseconds
	rankKiB, monitorKiB int64
	took                time.Duration // the whole command
}

type bench struct {
	t       testcluster.T
	mpi     testcluster.MPI
	program string
}

func main() {
	testcluster.Main(func(t testcluster.T) {
		// The compiler's time must not count as the first run's.
		warm := exec.Command(testcluster.Binary(t), "check", "--", "true")
		warm.Dir = testcluster.Dir(t)
		_ = warm.Run() // it builds the library, and then finds no MPI
		for _, mpi := range testcluster.MPIs {
			source := filepath.Join(testcluster.Root(t), "test/bench/check/testdata/pingpong.c")
			b := bench{t, mpi, mpi.Compile(t, source, "-O2")}
			for _, pattern := range []string{"repeated", "varying", "nonblocking"} {
				b.latency(pattern, pattern, rounds, 25)
				b.latency(pattern+", trace", pattern, tracedRounds, 50, "--trace")
			}
			b.latency("repeated, endless trace", "repeated", 3*rounds, 50, "--trace-quietly", "--trace-limit", "10GB")
			b.latency("exchange", "exchange", rounds/2, 25)
			b.latency("irregular", "irregular", rounds/2, 25)
			b.memory()
		}
	})
}

func (b bench) show(what, figure, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Printf("check: %-34s %-88s target %s: %s\n", fmt.Sprintf("%s, %s", b.mpi, what), figure, target, verdict)
}

// run runs the ping-pong bare if perch is empty, and otherwise under that command.
func (b bench) run(perch []string, pattern string, rounds int) (s sample) {
	// The peak that wait reports would be this process's own, if that is higher.
	parentsPeak := []string{"sh", "-c", `"$@" && awk '/^VmHWM/ { print $2 }' /proc/$PPID/status`, "sh"}
	argv := slices.Concat(perch, parentsPeak, b.mpi.Mpirun(2, "-bind-to", "core", b.program, pattern, strconv.Itoa(rounds)))
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = testcluster.Dir(b.t)
	defer os.RemoveAll(cmd.Dir)
	cmd.Env = append(os.Environ(), "OMPI_MCA_mpi_yield_when_idle=0")
	began := time.Now()
	output, complaints, status := testcluster.Outcome(b.t, cmd)
	s.took = time.Since(began)
	if _, err := fmt.Fscan(strings.NewReader(output), &s.mean, &s.median, &s.rankKiB, &s.monitorKiB); err != nil || status != 0 {
		b.t.Fatalf("the ping-pong printed %q and ended with status %d:\n%s", output, status, complaints[max(len(complaints)-2000, 0):])
	}
	return s
}

func (b bench) checker(flags ...string) []string {
	return slices.Concat([]string{testcluster.Binary(b.t), "check"}, flags, []string{"--"})
}

func percent(base, figure float64) float64 { return 100 * (figure - base) / base }

// latency takes bare and checked runs in turn, since a virtual machine's cores
// drift apart and together, and shows the middle pair. The verdict is the whole-run
// mean's, which also counts all the time that the monitor takes from the ranks.
func (b bench) latency(what, pattern string, rounds int, target float64, flags ...string) {
	type pair struct{ bare, checked sample }
	added := func(p pair) float64 { return percent(p.bare.mean, p.checked.mean) }
	var pairs []pair
	for range repetitions {
		pairs = append(pairs, pair{b.run(nil, pattern, rounds), b.run(b.checker(flags...), pattern, rounds)})
	}
	slices.SortFunc(pairs, func(x, y pair) int { return cmp.Compare(added(x), added(y)) })
	p := pairs[repetitions/2]
	figure := fmt.Sprintf("mean %.0f → %.0f ns, %+.0f%% (%+.0f to %+.0f); median %.0f → %.0f ns, %+.0f%%; command %+.1f s",
		p.bare.mean, p.checked.mean, added(p), added(pairs[0]), added(pairs[repetitions-1]),
		p.bare.median, p.checked.median, percent(p.bare.median, p.checked.median), (p.checked.took - p.bare.took).Seconds())
	b.show(what, figure, fmt.Sprintf("+%.0f%%", target), added(p) <= target)
}

// memory uses tags that follow no rule, so that every event goes through the journal and the replay.
func (b bench) memory() {
	const slackKiB, monitorSlack, longer = 1 << 10, 1.25, 6
	short, long := b.run(b.checker(), "irregular", rounds), b.run(b.checker(), "irregular", longer*rounds)
	after := fmt.Sprintf("after %d and %d rounds", rounds, longer*rounds)
	b.show("a rank's memory", fmt.Sprintf("%d and %d KiB %s", short.rankKiB, long.rankKiB, after), "no growth", long.rankKiB <= short.rankKiB+slackKiB)
	b.show("the monitor's memory", fmt.Sprintf("%d and %d KiB %s", short.monitorKiB, long.monitorKiB, after), "no growth",
		float64(long.monitorKiB) <= monitorSlack*float64(short.monitorKiB))
}
