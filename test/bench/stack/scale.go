package main

import (
	"fmt"
	"path/filepath"
	"strconv"

	"perch/test/testcluster"
)

const simulatedNodes = 8192 // of 128 ranks each

func measureScale(t testcluster.T) {
	simulation := filepath.Join(testcluster.Dir(t), "simulation")
	measure(t, "go", "build", "-C", testcluster.Root(t), "-o", simulation, "./inspect/internal/stack/scalebench")
	replay := func(nodes int) usage {
		dir := testcluster.Dir(t)
		measure(t, simulation, "record", strconv.Itoa(nodes), dir)
		return median(t, 5, simulation, "replay", strconv.Itoa(nodes), dir)
	}
	tenth, whole := replay(simulatedNodes/10), replay(simulatedNodes)
	ratio := float64(whole.cpu) / float64(tenth.cpu)
	show("peak memory, 1,048,576 simulated ranks", fmt.Sprintf("%.0f MB", whole.peak/megabyte), "under 256 MB", whole.peak < 256*megabyte)
	show("their CPU against that of a tenth", fmt.Sprintf("%.2f s against %.2f s: %.1f times", whole.cpu.Seconds(), tenth.cpu.Seconds(), ratio), "at most 12 times", ratio <= 12)
}
