package probe

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"perch/inspect/internal/probe/probefile"
	"perch/internal/text/table"
)

// Round figures for a small program; docs/reference/benchmarks.md has the measured ones.
const (
	gdbMemory = 100 << 20 // with the agent
	hitCost   = 2 * time.Millisecond
	stackCost = 10 * time.Millisecond
)

// cost says what a file's probes will take from a job of that size, which is 0 if unknown.
func cost(file probefile.File, size int) []string {
	attached := file.Attached()
	who := "EVERY rank"
	if count := attached.Of(size).Len(); size > 0 {
		who = fmt.Sprintf("%d of %s (%s in all)", count, table.Count(size, "rank"), humanize.IBytes(uint64(count)*gdbMemory))
	} else if !attached.All {
		who = attached.Label()
	}
	lines := []string{fmt.Sprintf("cost: gdb runs beside %s; each takes about %s and a second or two to start, more for a large program",
		who, humanize.IBytes(gdbMemory))}
	var pause time.Duration
	var unbounded []string
	for _, p := range file.Probes {
		each := hitCost
		if p.Kind == probefile.Break {
			each = stackCost
		}
		pause += time.Duration(p.Hits)*each + time.Duration(p.Skip)*hitCost
		if p.If != "" {
			unbounded = append(unbounded, p.Name)
		}
	}
	if pause > 0 {
		lines = append(lines, fmt.Sprintf("cost: up to their hit limits, the probes hold a rank for about %s, and its peers wait for it", pause))
	}
	if len(unbounded) > 0 {
		lines = append(lines, "cost: a false condition stops the rank too, with no limit: about 0.5 ms a pass, or 8 minutes a million, at "+strings.Join(unbounded, ", "))
	}
	return lines
}
