package holder

import (
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

const (
	// recentSize is how much output someone who attaches is shown: some screenfuls.
	recentSize = 64 << 10
	// writeTimeout is how long a connection that has gone dead can hold up the shell's output.
	writeTimeout = 10 * time.Second
)

// terminal is a program on a pseudo-terminal, and the connections that see it. Its output is
// always read, so the program keeps running with no viewer.
type terminal struct {
	pty     *os.File
	process *os.Process

	mu      sync.Mutex
	viewers []net.Conn
	recent  []byte
	ended   bool
}

func startTerminal(cmd *exec.Cmd, size *pty.Winsize, viewer net.Conn) (*terminal, error) {
	file, err := pty.StartWithSize(cmd, size)
	if err != nil {
		return nil, err
	}
	t := &terminal{pty: file, process: cmd.Process, viewers: []net.Conn{viewer}}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		t.relay()
	}()
	go func() {
		_ = cmd.Wait() // a shell's status is that of whatever it ran last
		select {
		case <-drained:
		case <-time.After(time.Second): // a background job still has the terminal
		}
		t.end()
	}()
	return t, nil
}

func (t *terminal) relay() {
	defer t.pty.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := t.pty.Read(buffer)
		if err != nil {
			return
		}
		t.mu.Lock()
		t.recent = append(t.recent, buffer[:n]...)
		t.recent = t.recent[max(0, len(t.recent)-recentSize):]
		t.viewers = slices.DeleteFunc(t.viewers, func(viewer net.Conn) bool { return !send(viewer, buffer[:n]) })
		t.mu.Unlock()
	}
}

// send closes a connection that does not take the output.
func send(viewer net.Conn, output []byte) bool {
	err := viewer.SetWriteDeadline(time.Now().Add(writeTimeout))
	if err == nil {
		_, err = viewer.Write(output)
	}
	if err != nil {
		viewer.Close()
	}
	return err == nil
}

func (t *terminal) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, viewer := range t.viewers {
		viewer.Close()
	}
	t.viewers, t.ended = nil, true
}

// show adds a viewer, unless the program has ended.
func (t *terminal) show(viewer net.Conn) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended && send(viewer, t.recent) {
		t.viewers = append(t.viewers, viewer)
	}
	return !t.ended
}

func (t *terminal) leave(viewer net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.viewers = slices.DeleteFunc(t.viewers, func(v net.Conn) bool { return v == viewer })
}

// apply passes on keys and a new size. That fails only once the program has ended, which its
// viewers learn from end.
func (t *terminal) apply(in input) {
	if in.Size != nil {
		_ = pty.Setsize(t.pty, in.Size)
	}
	_, _ = t.pty.Write(in.Keys)
}

func (t *terminal) hangUp() { _ = t.process.Signal(syscall.SIGHUP) } // it may have ended

// prefixKey finds tmux's keys for detaching, so that they work without tmux too.
type prefixKey struct{ pressed bool }

const controlB = 'b' & 0x1f

// filter returns the keys that are for the shell. Ctrl-b twice is one Ctrl-b.
func (p *prefixKey) filter(keys []byte) (passed []byte, detach bool) {
	for _, key := range keys {
		switch {
		case p.pressed && key == 'd':
			return passed, true
		case p.pressed && key != controlB:
			passed = append(passed, controlB, key)
		case p.pressed || key != controlB:
			passed = append(passed, key)
		}
		p.pressed = !p.pressed && key == controlB
	}
	return passed, false
}
