package faults

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// leads asks a server, which may be dead or paused.
func leads(url string) bool {
	response, err := (&http.Client{Timeout: time.Second}).Get(url + "/readyz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	var ready struct{ Leader bool }
	return json.NewDecoder(response.Body).Decode(&ready) == nil && ready.Leader
}

// replica is a server that is started again whenever it ends, as systemd would.
type replica struct {
	url, log string
	// inFault is locked during a fault, so that no kill cuts a pause short.
	inFault sync.Mutex
	// exits counts the times that it gave up by itself, as it does if it starts without its database.
	exits atomic.Int32

	mu      sync.Mutex
	process *os.Process
	stopped bool
}

func supervise(t *testing.T, url, log string, command func() *exec.Cmd) *replica {
	r := &replica{url: url, log: log}
	output := must(os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644))
	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		for cmd := command(); r.start(cmd, output); cmd = command() {
			_ = cmd.Wait() // it never ends well
			r.mu.Lock()
			r.process = nil
			r.mu.Unlock()
			if cmd.ProcessState.Exited() {
				r.exits.Add(1)
				time.Sleep(500 * time.Millisecond)
			}
		}
	})
	t.Cleanup(func() {
		r.mu.Lock()
		r.stopped = true
		r.mu.Unlock()
		r.signal(syscall.SIGKILL)
		supervisor.Wait()
		output.Close()
	})
	return r
}

func (r *replica) start(cmd *exec.Cmd, output *os.File) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		cmd.Stdout, cmd.Stderr = output, output
		check(cmd.Start())
		r.process = cmd.Process
	}
	return !r.stopped
}

// signal reports whether a process got it. The scheduler's commands that a
// killed one had started run on.
func (r *replica) signal(signal syscall.Signal) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	process := r.process
	if signal == syscall.SIGKILL {
		r.process = nil
	}
	return process != nil && process.Signal(signal) == nil
}
