package triage

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
)

func TestAMessageIsFoundWhereverItLiesInAHugeLine(t *testing.T) {
	const message = " error while loading shared libraries: libz.so.1: cannot open shared object file: No such file "
	for _, edge := range []int{pieceSize, readBuffer, 3 * readBuffer} {
		for before := edge - len(message); before < edge; before += 7 {
			d := diagnose(t, "first\n"+strings.Repeat(".", before)+message+strings.Repeat(".", 5000))
			if d.Cause != "missing-library" || d.Evidence[0].Lines[0].Number != 2 || !strings.Contains(d.Evidence[0].Lines[0].Text, "libz") {
				t.Fatalf("after %d bytes: got %s, %v", before, d.Cause, d.Evidence)
			}
		}
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryDoesNotGrowWithTheLog(t *testing.T) {
	const lines, allowed = 300_000, 8 << 20
	for name, c := range map[string]struct {
		format string
		step   int
	}{
		"one endless line": {"%d abcdefghijklmnopqrstuvwxyz abcdefghijklmnopqrstuvwxyz abcdefghijklmnopqrstuvwxyz ", 1},
		"all lines match":  {"[c%[1]d:7] rank %[1]d: write failed: No space left on device\n", 1},
		"all differ":       {"exit code %d\n", 1},
		"single letters":   {"a%.0d\n", 0},
	} {
		r := newTestReader(t)
		before := liveHeap()
		in, out := io.Pipe()
		go func() {
			var chunk []byte
			for i := range lines {
				if chunk = fmt.Appendf(chunk, c.format, i*c.step); i%1000 == 999 {
					_, _ = out.Write(chunk)
					chunk = chunk[:0]
				}
			}
			out.Close()
		}()
		if err := r.Read("log", in); err != nil {
			t.Fatal(err)
		}
		if grown := liveHeap() - before; grown > allowed {
			t.Errorf("%s: the digest takes %d bytes", name, grown)
		}
		r.Diagnose()
	}
}

func TestEveryMatchIsCounted(t *testing.T) {
	const lines = 3 * detailedMatches
	d := diagnose(t, strings.Repeat("write failed: No space left on device\n", lines))
	if d.Cause != "disk-full" || d.Evidence[0].Count != lines {
		t.Errorf("got %s, %v", d.Cause, d.Evidence)
	}
}

func TestExitCodesAreDecoded(t *testing.T) {
	for code, want := range map[string]string{
		"139": "128 + signal 11 (SIGSEGV)", "271": "256 + signal 15 (SIGTERM)", "SIGBUS": "signal 7", "kill": "signal 9",
		"-29": "walltime", "127": "not found", "0xC0000135": "STATUS_DLL_NOT_FOUND",
		"-1073741819": "STATUS_ACCESS_VIOLATION", "3221226505": "0xc0000409",
	} {
		if status, ok := Decode(code); !ok || !strings.Contains(status.Name+status.Meaning, want) {
			t.Errorf("%s: got %+v, want %q", code, status, want)
		}
	}
	for code, want := range map[string]string{"0:9": "SIGKILL", "127:0": "not found", "0:0": "success", "-11": "SIGSEGV", "-9": "SIGKILL"} {
		if status, ok := Decode(code); !ok || !strings.Contains(status.Name+status.Meaning, want) {
			t.Errorf("%s was explained as %+v", code, status)
		}
	}
	if status, ok := Decode("3"); ok {
		t.Errorf("a program's own code was explained as %+v", status)
	}
}
