// Ldd times whole runs of "perch ldd" on gdb, with "ldd -r" for scale. It has no target.
package main

import (
	"fmt"
	"os/exec"
	"slices"
	"time"

	"perch/test/testcluster"
)

const (
	program = "/usr/bin/gdb"
	rounds  = 21
)

// contender is a command and its times. CPU time includes its children's.
type contender struct {
	argv      []string
	wall, cpu []time.Duration
}

func (c *contender) run(t testcluster.T) {
	cmd := exec.Command(c.argv[0], c.argv[1:]...)
	start := time.Now()
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v: %v", cmd, err)
	}
	c.wall = append(c.wall, time.Since(start))
	c.cpu = append(c.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
}

func medianMilliseconds(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

func compare(clock string, perch, peer []time.Duration) {
	ours, theirs := medianMilliseconds(perch), medianMilliseconds(peer)

	fmt.Printf("  %-9s  perch ldd %5.1f ms   ldd -r %5.1f ms\n", clock, ours, theirs)
}

func main() {
	testcluster.Main(func(t testcluster.T) {
		perch := contender{argv: []string{testcluster.Binary(t), "ldd", program}}
		peer := contender{argv: []string{"ldd", "-r", program}}
		for range rounds {
			perch.run(t)
			peer.run(t)
		}
		fmt.Printf("ldd: %s, whole process, median of %d alternating runs\n", program, rounds)
		compare("wall time", perch.wall, peer.wall)
		compare("CPU time", perch.cpu, peer.cpu)
	})
}
