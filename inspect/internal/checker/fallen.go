package checker

import (
	"path/filepath"
	"strings"
	"time"

	"perch/internal/text/plain"
)

// fallTime is how long a rank that has crashed or aborted has to dump its core, and its launcher to end the job.
func (m *monitor) fallTime() time.Duration { return 10*m.options.Patience + m.period() }

// buryFallen takes such ranks for dead once they have been silent for that long,
// so that those who wait for them are deadlocked: srun leaves them waiting.
// A rank that has survived its signal keeps saying so.
func (m *monitor) buryFallen() {
	silence := time.Now().Add(-m.fallTime())
	for _, p := range m.processes {
		if p.failed() && p.Hungry() && p.heardAt.Before(silence) {
			p.SetExited()
		}
	}
}

// launcherHangs reports whether the job was aborted long ago, as Open MPI's mpirun
// now and then fails to notice. Any other command may be a script with more to do.
func (m *monitor) launcherHangs() bool {
	name := filepath.Base(m.options.Command[0])
	if m.abortedAt.IsZero() || time.Since(m.abortedAt) < m.fallTime() || !strings.HasPrefix(name, "mpirun") && !strings.HasPrefix(name, "mpiexec") {
		return false
	}
	m.abortedAt = time.Time{}
	m.say("the job was aborted, but %s has not ended; ending it", plain.Line(name))
	return true
}
