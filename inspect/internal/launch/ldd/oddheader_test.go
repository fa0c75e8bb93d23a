package ldd

import (
	"debug/elf"
	"os"
	"strings"
	"testing"

	"perch/inspect/internal/binary/dynamic"
)

func TestAForeignLibraryWithAnOddHeaderLeavesTheAnswerUnknown(t *testing.T) {
	dir := t.TempDir()
	odd := forged{}.bytes()
	target, err := dynamic.TargetOf(odd)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(usualLoader[target])
	if err != nil {
		t.Fatal(err)
	}
	loader := write(t, dir+"/ld.so", strings.ReplaceAll(string(data), "(Debian GLIBC", "(Others GLIBC"))
	request := Request{Program: compile(t, dir+"/app", emptyMain, "gcc -Wl,--dynamic-linker="+loader), Env: []string{"LD_LIBRARY_PATH=" + dir + "/lib"}}

	odd[18] = byte(elf.EM_PPC64)
	write(t, dir+"/lib/libc.so.6", string(odd))
	if got := resolve(t, request).library("libc.so.6"); len(got.Skipped) != 1 {
		t.Errorf("a sound foreign library gave %+v, want it passed over", got)
	}
	odd[elf.EI_PAD] = 1
	write(t, dir+"/lib/libc.so.6", string(odd))
	if _, err := Resolve(request); err == nil || !strings.Contains(err.Error(), "unknown") {
		t.Errorf("got %v, want that the answer is unknown", err)
	}
}
