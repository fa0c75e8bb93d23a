package live

import (
	"syscall"
	"testing"

	"perch/inspect/internal/target"
	"perch/inspect/internal/testprogram"
)

func TestEpollWaitDoesNotNoticeTheStop(t *testing.T) {
	p := testprogram.Start(t, subject(t, "epoll"))
	for range 5 {
		p.Await(testprogram.Asleep)
		snapshot(t, p.PID, target.MainThread)
	}
	p.Await(testprogram.Asleep)
	p.Signal(syscall.SIGUSR1)
	expectLine(t, p, "woken by the signal")
}
