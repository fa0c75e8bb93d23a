package faults

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
)

// The defaults are the short run of "make test". scripts/soak raises them.
var (
	seed     = flag.Uint64("seed", 2027, "of the campaign's and the load's choices")
	kills    = flag.Int("kills", 6, "the least number of times that a campaign kills a server")
	users    = flag.Int("users", 8, "how many work at once in a campaign")
	calm     = flag.Duration("calm", time.Second, "the mean time between two faults of one group")
	steady   = flag.Duration("steady", 4*time.Second, "the mean time between two steps of the clock, which cut users' work short")
	loadTime = flag.Duration("load", 3*time.Second, "how long the 200 clients work")
)

// TestMain runs the tests all at once, since they mostly wait.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "32"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// figure prints a row of a Markdown table.
func figure(what, format string, args ...any) {
	fmt.Printf("| %s | %s |\n", what, fmt.Sprintf(format, args...))
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

// timed returns how long work takes.
func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// percentile sorts the samples.
func percentile[T time.Duration | int](samples []T, percent int) T {
	slices.Sort(samples)
	return samples[(len(samples)-1)*percent/100]
}
