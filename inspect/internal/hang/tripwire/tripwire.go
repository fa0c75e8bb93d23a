// Package tripwire tells whether a thread has passed an address, by a counting
// hardware breakpoint. It needs no tracer and changes no code. The kernel
// removes the breakpoint when its descriptor closes, so an agent that is killed
// leaves nothing behind.
package tripwire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Wire watches one address in one thread.
type Wire struct{ fd int }

// Set starts to watch. Its error names the cause and the remedy.
func Set(thread int, address uint64) (*Wire, error) {
	if err := selfTest(); err != nil {
		return nil, err
	}
	return set(thread, address)
}

// breakOnExecution is HW_BREAKPOINT_X.
const breakOnExecution = 4

func set(thread int, address uint64) (*Wire, error) {
	attr := unix.PerfEventAttr{
		Type:    unix.PERF_TYPE_BREAKPOINT,
		Sample:  1,
		Bits:    unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
		Bp_type: breakOnExecution,
		Ext1:    address,
		Ext2:    8, // x86 wants the size of a long here
	}
	if runtime.GOARCH == "arm64" {
		attr.Ext2 = 4
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	fd, err := unix.PerfEventOpen(&attr, thread, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, explain(err)
	}
	// Each hit costs the thread microseconds, so the first one switches it off.
	if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_REFRESH, 1); err != nil {
		return nil, errors.Join(explain(err), unix.Close(fd))
	}
	return &Wire{fd}, nil
}

// Tripped reports whether the thread has reached the address since Set.
func (w *Wire) Tripped() (bool, error) {
	var count [8]byte
	if _, err := unix.Read(w.fd, count[:]); err != nil {
		return false, fmt.Errorf("reading a hardware breakpoint: %w", err)
	}
	return binary.NativeEndian.Uint64(count[:]) > 0, nil
}

// Close removes the breakpoint.
func (w *Wire) Close() error { return unix.Close(w.fd) }

func explain(err error) error {
	switch {
	case errors.Is(err, os.ErrPermission):
		setting, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
		return fmt.Errorf("the kernel refuses hardware breakpoints (perf_event_paranoid is %s); "+
			"an admin can allow them with 'sysctl kernel.perf_event_paranoid=2', "+
			"and a container must allow perf_event_open", strings.TrimSpace(string(setting)))
	case errors.Is(err, unix.ENOSPC):
		return errors.New("the thread's hardware breakpoints are all in use; detach the debugger or profiler that holds them")
	}
	return fmt.Errorf("this kernel gives no hardware breakpoint: %w", err)
}

// selfTest makes sure that silence means something: a hypervisor can accept a
// breakpoint and never deliver it.
var selfTest = sync.OnceValue(func() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	wire, err := set(unix.Gettid(), uint64(reflect.ValueOf(landmark).Pointer()))
	if err != nil {
		return err
	}
	defer wire.Close()
	landmark()
	tripped, err := wire.Tripped()
	if err == nil && !tripped {
		return errors.New("hardware breakpoints do not fire on this machine")
	}
	return err
})

//go:noinline
func landmark() {}
