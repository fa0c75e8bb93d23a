package check

import (
	"path/filepath"
	"strings"
	"time"

	"perch/internal/text/plain"
)

// crashGrace is how long a crashed or aborted rank has to dump its core, and its launcher to end the job.
func (m *monitor) crashGrace() time.Duration { return 10*m.options.DeadlockAfter + m.period() }

// markCrashedRanks marks failed ranks as exited once they have written nothing for that long, so that
// the ranks that wait for them count as deadlocked; srun would leave those waiting. A rank that
// survives its signal keeps writing its status.
func (m *monitor) markCrashedRanks() {
	cutoff := time.Now().Add(-m.crashGrace())
	for _, p := range m.processes {
		if p.failed() && p.HasRoom() && p.lastRecordAt.Before(cutoff) {
			p.SetExited()
		}
	}
}

// launcherHangs reports whether mpirun still runs long after an abort, as Open MPI's sometimes does.
// Other commands are left alone, since a script may have more to do.
func (m *monitor) launcherHangs() bool {
	name := filepath.Base(m.options.Command[0])
	if m.abortedAt.IsZero() || time.Since(m.abortedAt) < m.crashGrace() || !strings.HasPrefix(name, "mpirun") && !strings.HasPrefix(name, "mpiexec") {
		return false
	}
	m.abortedAt = time.Time{}
	m.logf("the job was aborted, but %s has not ended; ending it", plain.Line(name))
	return true
}
