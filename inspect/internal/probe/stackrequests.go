package probe

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"
)

// stackRequests gets every probed rank's stack before the job ends. Once a
// rank has died, its launcher kills the others sooner than gdb can read them.
//
// It is a file in the run's folder, to which each request, answer and exit
// adds a byte. A byte that is lost costs only time, or one rank's stack.
type stackRequests struct {
	path string
	// ranks is the number that can answer.
	ranks int
}

const (
	requestMark = '!'
	answerMark  = '.'
	leaveMark   = 'x' // the rank has ended, or has no gdb
	// answerTime lets gdb read a large program's stack on a busy node.
	answerTime = 10 * time.Second
)

func newStackRequests(dir string, ranks int) stackRequests {
	return stackRequests{filepath.Join(dir, stackRequestsFile), ranks}
}

// period is the time between a rank's reads of the file. It grows with the
// ranks, to spare a shared file system.
func (r stackRequests) period() time.Duration {
	const shortest, perRank, longest = 200 * time.Millisecond, 5 * time.Millisecond, 10 * time.Second
	return min(shortest+time.Duration(r.ranks)*perRank, longest)
}

// marks opens the file anew, which is when NFS shows what other nodes wrote.
func (r stackRequests) marks() []byte {
	marks, _ := os.ReadFile(r.path) // without it, there are no requests
	return marks
}

func (r stackRequests) add(mark byte) {
	if file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.Write([]byte{mark})
		file.Close()
	}
}

func (r stackRequests) answer() { r.add(answerMark) }

func (r stackRequests) leave() { r.add(leaveMark) }

// request returns when that many ranks have answered, left or made a request too, or time is up.
func (r stackRequests) request(others int) {
	if others == 0 {
		return
	}
	before := r.marks()
	wanted := len(before) + 1 + others - bytes.Count(before, []byte{leaveMark})
	r.add(requestMark)
	for end := time.Now().Add(r.period() + answerTime); len(r.marks()) < wanted && time.Now().Before(end); {
		time.Sleep(r.period() / 4)
	}
}

// listen calls f after each request, until ctx ends.
func (r stackRequests) listen(ctx context.Context, f func()) {
	calls := func() int { return bytes.Count(r.marks(), []byte{requestMark}) }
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
