package capture

import (
	"io"
	"strconv"
	"strings"
	"time"

	"perch/inspect/internal/binary/machine"
)

const (
	// maxStackCopy bounds the pause and the memory for one thread. Frames
	// further out, as behind a large automatic array, change seldom and are
	// read from the running process.
	maxStackCopy = 256 << 10
	// redZone is how far below the stack pointer a leaf function keeps data.
	redZone = 128
)

// Scope says which threads to capture.
type Scope bool

// The scopes.
const (
	MainThread Scope = false
	AllThreads Scope = true
)

// State is how a thread was found.
type State uint8

// The states. No callee-saved register is known of an Uninterruptible thread,
// and none at all of an Unresponsive one.
const (
	Running         State = iota // or in an ordinary sleep
	Stopped                      // by a signal such as SIGSTOP, and left so
	Uninterruptible              // asleep in the kernel, as on a hung file system
	Unresponsive                 // did not stop in time
)

// Thread is one thread at one instant. As an io.ReaderAt it is the process's
// memory, with the copied stack in place of the live one.
type Thread struct {
	TID   int
	State State
	Regs  machine.Registers

	stack      []byte
	stackStart uint64
	live       io.ReaderAt
}

// Snapshot is the threads of a process, the main one first.
type Snapshot struct {
	Threads []*Thread
	// Pause is the time from the first interrupt to the last release. It
	// includes any time that a thread spent waiting for a CPU.
	Pause time.Duration
}

// Snapshot stops each thread in scope just long enough to copy its registers
// and stack. An error is ErrGone, or names the cause and the remedy. Different
// processes may be captured at the same time.
func (p *Process) Snapshot(scope Scope) (*Snapshot, error) {
	tids := []int{p.via}
	if scope == AllThreads {
		var err error
		if tids, err = p.threads(); err != nil {
			return nil, err
		}
	}
	snapshot, err := trace(p, tids, func(int) {})
	if err != nil {
		return nil, err
	}
	if len(snapshot.Threads) == 0 {
		return nil, ErrGone
	}
	return snapshot, nil
}

// ReadAt reads the process's memory at an address.
func (t *Thread) ReadAt(into []byte, address int64) (int, error) {
	offset := uint64(address) - t.stackStart
	if size := uint64(len(t.stack)); offset <= size && uint64(len(into)) <= size-offset {
		return copy(into, t.stack[offset:]), nil
	}
	return t.live.ReadAt(into, address)
}

func (t *Thread) copyStack(p *Process) {
	sp := t.Regs.SP()
	start, end := sp, sp+maxStackCopy
	// A stack that is newer than the map is read until its memory ends.
	if mapping := p.Maps.Find(sp); mapping != nil {
		start, end = max(sp-redZone, mapping.Start), min(end, mapping.End)
	}
	if start >= end {
		return
	}
	stack := make([]byte, end-start)
	n, _ := p.ReadAt(stack, int64(start))
	t.stack, t.stackStart = stack[:n], start
}

// readBlocked takes the registers that the kernel publishes for a sleeping
// thread: the arguments of any system call, then SP and PC. It reports whether
// the thread still sleeps.
func (t *Thread) readBlocked() bool {
	text, _ := readProc("/proc/" + strconv.Itoa(t.TID) + "/syscall")
	fields := strings.Fields(text)
	published := append(systemCallArguments[:], hostArch.SP(), hostArch.PC())
	if len(fields) < 3 || len(fields) > len(published)+1 {
		return false
	}
	values := fields[1:] // after the call's number
	for i, reg := range published[len(published)-len(values):] {
		if value, err := strconv.ParseUint(values[i], 0, 64); err == nil {
			t.Regs.Set(reg, value)
		}
	}
	return true
}
