package ldd

import (
	"runtime"
	"testing"

	"perch/inspect/internal/ldd/dso"
)

// frugally fails if work allocates far more than the input's size warrants.
func frugally(t *testing.T, size int, work func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(4<<20+1000*size) {
		t.Errorf("%d bytes of input took %d of memory", size, used)
	}
}

func addSamples(f *testing.F) {
	sample := program("libc.so.6", "$ORIGIN/libf.so")
	sample.RPath, sample.Level, sample.Versions = new("$ORIGIN:${LIB}"), 2, []string{"V1"}
	sample.Exports = []forgedSymbol{{Name: "f", Version: "V1"}, {Name: "MPI_Init"}}
	sample.Imports = []forgedSymbol{{Name: "dlopen", Library: "libc.so.6", Version: "GLIBC_2.34", Call: true}, {Name: "_Z1gv"}}
	f.Add(sample.bytes())
	sample.Program, sample.SysVHash = false, true
	f.Add(sample.bytes())
}

func FuzzELF(f *testing.F) {
	addSamples(f)
	f.Add([]byte(read(f, "/bin/true")))
	f.Fuzz(func(t *testing.T, data []byte) {
		frugally(t, len(data), func() {
			_ = dso.Verify(data, dso.AMD64) // any verdict will do
			parsed, err := dso.Parse(data)
			if err != nil {
				return
			}
			for ref := range parsed.References() {
				parsed.Provides(ref)
			}
			parsed.Provides(dso.Named("f"))
			parsed.NeededLevel()
			libraryNames(&object{File: parsed})
			(&cpu{}).unguardedX86(parsed)
			unguardedSVE(parsed)
			readGlibc(parsed, data)
		})
	})
}

func FuzzResolve(f *testing.F) {
	addSamples(f)
	f.Add([]byte("#!/usr/bin/env -S A=${B} sh -e\r\n"))
	path := f.TempDir() + "/app"
	f.Fuzz(func(t *testing.T, data []byte) {
		result, err := Resolve(Request{Program: write(t, path, string(data)), Dir: "/absent"})
		if err == nil && !result.Starts && result.Findings[0].Severity != Error {
			t.Errorf("it does not start, and no error says why: %+v", result.Findings)
		}
	})
}

func FuzzCache(f *testing.F) {
	const names = "libf.so.1\x00/lib/libf.so.1\x00x86-64-v2\x00\x00"
	const text, extension = cacheHeader + cacheEntrySize, cacheHeader + cacheEntrySize + uint32(len(names))
	sample := pack([]byte(cacheMagic), []uint32{1, 0, 2, extension, 0, 0, 0}, []uint32{0x303, text, text + 10, 0}, uint64(cacheLevelEntry),
		[]byte(names), []uint32{cacheExtensionMagic, 1, cacheLevelsSection, 0, extension + 24, 4, text + 25})
	caps := hwcaps{levels: []string{"x86-64-v2"}}
	if got := parseCache(sample).lookup("libf.so.1", dso.AMD64, caps, 2); got != "/lib/libf.so.1" {
		f.Fatalf("the sample gives %q", got)
	}
	f.Add(sample, "libf.so.1")
	f.Add(pack([]byte(oldCacheMagic+"\x00"), []uint32{1, 0x303, 0, 10}, []byte(names)), "libf.so.1")
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		frugally(t, len(data), func() { parseCache(data).lookup(name, dso.AMD64, caps, 2) })
	})
}
