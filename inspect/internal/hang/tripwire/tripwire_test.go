package tripwire

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func setOnLandmark(t *testing.T) (*Wire, error) {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	wire, err := Set(unix.Gettid(), uint64(reflect.ValueOf(landmark).Pointer()))
	if err == nil {
		t.Cleanup(func() { wire.Close() })
	}
	return wire, err
}

func TestAWireTripsOnlyWhenPassed(t *testing.T) {
	wire, err := setOnLandmark(t)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []bool{false, true} {
		if got, err := wire.Tripped(); got != want || err != nil {
			t.Fatalf("Tripped() = %v, %v; want %v", got, err, want)
		}
		landmark()
	}
}

func TestAWireCostsTheThreadOneHit(t *testing.T) {
	wire, err := setOnLandmark(t)
	if err != nil {
		t.Fatal(err)
	}
	for range 10000 {
		landmark()
	}
	var count [8]byte
	if _, err := unix.Read(wire.fd, count[:]); err != nil || count != [8]byte{1} {
		t.Fatalf("count = %v, %v; want 1", count, err)
	}
}

func TestRunningOutOfBreakpointsNamesTheRemedy(t *testing.T) {
	for range 32 {
		if _, err := setOnLandmark(t); err != nil {
			if !strings.Contains(err.Error(), "detach the debugger") {
				t.Fatal(err)
			}
			return
		}
	}
	t.Fatal("no processor has 32 breakpoints")
}
