package capture

import (
	"syscall"
	"testing"

	"perch/inspect/internal/specimen"
)

func TestEpollWaitDoesNotNoticeTheStop(t *testing.T) {
	p := specimen.Start(t, subject(t, "epoll"))
	for range 5 {
		p.Await(specimen.Asleep)
		snapshot(t, p.PID, MainThread)
	}
	p.Await(specimen.Asleep)
	p.Signal(syscall.SIGUSR1)
	expectLine(t, p, "woken by the signal")
}
