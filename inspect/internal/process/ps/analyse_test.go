package ps

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// healthy returns n ranks that differ as much as those of a balanced job do.
func healthy(n int) Sample {
	s := Sample{CPUs: n}
	for rank := range n {
		s.Processes = append(s.Processes, Process{
			Rank: rank, Node: "n1", State: Running, CPU: float64(90 + rank%10), Memory: uint64(900+rank%200) << 20,
			Threads: 3, Binding: strconv.Itoa(rank), OpenFiles: 20, FileLimit: 1024,
		})
	}
	return s
}

func analyse(s Sample) *Result {
	var m Merger
	m.Add(s)
	return m.Result()
}

func TestWhatIsFound(t *testing.T) {
	for want, spoil := range map[string]func(p []Process){
		"":                      func([]Process) {},
		"outlier_memory 5":      func(p []Process) { p[5].Memory *= 3 },
		"outlier_cpu_percent 2": func(p []Process) { p[2].CPU = 0 },
		"stopped 1":             func(p []Process) { p[1].State = Stopped },
		"uninterruptible 1":     func(p []Process) { p[1].State = InKernel },
		"swapping 3":            func(p []Process) { p[3].Swapped = 200 << 20 },
		"file_limit 4":          func(p []Process) { p[4].FileLimit = 22 },
		"shared_cpus 0-1":       func(p []Process) { p[1].Binding = "0" },
	} {
		sample := healthy(8)
		spoil(sample.Processes)
		var got []string
		for _, f := range analyse(sample).Findings {
			got = append(got, f.Code+" "+f.Ranks.String())
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("found %q, want %q", got, want)
		}
	}
}

func TestTheOddRankOfAHugeJobIsAlwaysListed(t *testing.T) {
	sample := healthy(maxProcesses + 10)
	last := len(sample.Processes) - 1
	sample.Processes[last].Memory *= 5
	r := analyse(sample)
	var text strings.Builder
	r.WriteText(&text)
	isLast := func(p Process) bool { return p.Rank == last }
	if len(r.Processes) != maxProcesses || !slices.ContainsFunc(r.PageRows(), isLast) ||
		!strings.Contains(text.String(), "\n  "+strconv.Itoa(last)+" ") || strings.Count(text.String(), "\n") > textRows+10 {
		t.Errorf("%d processes were kept, and shown as:\n%.9000s", len(r.Processes), &text)
	}
}
