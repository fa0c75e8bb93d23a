package ldd

import (
	"runtime/metrics"
	"slices"
	"testing"

	"perch/inspect/internal/binary/dynamic"
)

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// frugally fails if work allocates far more than the input's size warrants.
func frugally(t *testing.T, size int, work func()) {
	before := allocated()
	work()
	if used := allocated() - before; used > uint64(8<<20+1000*size) {
		t.Errorf("%d bytes of input took %d of memory", size, used)
	}
}

func sampleFiles() [][]byte {
	sample := program("libc.so.6", "$ORIGIN/libf.so")
	sample.RPath, sample.Level, sample.Versions = new("$ORIGIN:${LIB}"), 2, []string{"V1"}
	sample.Exports = []forgedSymbol{{Name: "f", Version: "V1"}, {Name: "MPI_Init"}}
	sample.Imports = []forgedSymbol{{Name: "dlopen", Library: "libc.so.6", Version: "GLIBC_2.34", Call: true}, {Name: "_Z1gv"}}
	library := sample
	library.Program, library.SysVHash = false, true
	return [][]byte{sample.bytes(), library.bytes()}
}

// readEverything asks all that can be asked of an ELF file.
func readEverything(t *testing.T, data []byte) {
	frugally(t, len(data), func() {
		_ = dynamic.Verify(data, dynamic.AMD64) // any verdict will do
		parsed, err := dynamic.Parse(data)
		if err != nil {
			return
		}
		for ref := range parsed.References() {
			parsed.Provides(ref)
		}
		parsed.Provides(dynamic.Named("f"))
		parsed.NeededLevel()
		libraryNames(&object{File: parsed})
		(&cpu{}).unguardedX86(parsed)
		unguardedSVE(parsed)
		readGlibc(parsed, data)
	})
}

func TestNoDamagedByteOrCutCrashesTheELFReader(t *testing.T) {
	small := compile(t, t.TempDir()+"/app", emptyMain, "gcc -s -Wl,-z,noseparate-code,-z,norelro")
	for _, sample := range append(sampleFiles(), []byte(read(t, small))) {
		for at := range sample {
			readEverything(t, sample[:at])
			damaged := slices.Clone(sample)
			for _, damaged[at] = range []byte{0, 1, 0x7f, 0xff} {
				readEverything(t, damaged)
			}
		}
	}
}

func FuzzELF(f *testing.F) {
	for _, sample := range sampleFiles() {
		f.Add(sample)
	}
	f.Fuzz(readEverything)
}

func FuzzResolve(f *testing.F) {
	for _, sample := range sampleFiles() {
		f.Add(sample)
	}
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
	if got := parseCache(sample).lookup("libf.so.1", dynamic.AMD64, caps, 2); got != "/lib/libf.so.1" {
		f.Fatalf("the sample gives %q", got)
	}
	f.Add(sample, "libf.so.1")
	f.Add(pack([]byte(oldCacheMagic+"\x00"), []uint32{1, 0x303, 0, 10}, []byte(names)), "libf.so.1")
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		frugally(t, len(data), func() { parseCache(data).lookup(name, dynamic.AMD64, caps, 2) })
	})
}
