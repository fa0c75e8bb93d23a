package probe

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"
)

// A rollCall gets every probed rank's stack while the job still lives. Once a
// rank has died, its launcher kills the others sooner than gdb can read them.
//
// It is a file in the run's folder, to which each call, answer and leaving
// adds a byte. A byte that is lost costs only time, or one rank's stack.
type rollCall struct {
	path string
	// ranks is the number that can answer.
	ranks int
}

const (
	callMark   = '!'
	answerMark = '.'
	leaveMark  = 'x' // the rank has ended, or has no gdb
	// answerTime lets gdb read a large program's stack on a busy node.
	answerTime = 10 * time.Second
)

func newRollCall(dir string, ranks int) rollCall {
	return rollCall{filepath.Join(dir, rollCallFile), ranks}
}

// period is the time between a rank's looks at the file. It grows with the
// ranks, to spare a shared file system.
func (r rollCall) period() time.Duration {
	const shortest, perRank, longest = 200 * time.Millisecond, 5 * time.Millisecond, 10 * time.Second
	return min(shortest+time.Duration(r.ranks)*perRank, longest)
}

// marks opens the file anew, which is when NFS shows what other nodes wrote.
func (r rollCall) marks() []byte {
	marks, _ := os.ReadFile(r.path) // without it, nobody calls
	return marks
}

func (r rollCall) add(mark byte) {
	if file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.Write([]byte{mark})
		file.Close()
	}
}

func (r rollCall) answer() { r.add(answerMark) }

func (r rollCall) leave() { r.add(leaveMark) }

// call returns when that many ranks have answered, left or called too, or have had the time to.
func (r rollCall) call(others int) {
	if others == 0 {
		return
	}
	before := r.marks()
	wanted := len(before) + 1 + others - bytes.Count(before, []byte{leaveMark})
	r.add(callMark)
	for end := time.Now().Add(r.period() + answerTime); len(r.marks()) < wanted && time.Now().Before(end); {
		time.Sleep(r.period() / 4)
	}
}

// listen calls f after each call, until ctx ends.
func (r rollCall) listen(ctx context.Context, f func()) {
	calls := func() int { return bytes.Count(r.marks(), []byte{callMark}) }
	for heard := calls(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(r.period()):
		}
		if now := calls(); now > heard {
			heard = now
			f()
		}
	}
}
