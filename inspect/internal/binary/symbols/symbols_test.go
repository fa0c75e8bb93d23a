package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/dwarfexpr"
	"perch/inspect/internal/testprogram"
)

func library(t testing.TB, flags ...string) (name string, contents []byte) {
	name = testprogram.Build(t, "g++", append(flags, "-shared", "-fPIC", "-Wl,-z,noseparate-code", "testdata/library.cpp")...)
	contents, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return name, contents
}

func read(t testing.TB, contents []byte) *Module {
	m, err := NewCache(Options{}).Read("/nowhere/library.so", bytes.NewReader(contents))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

const smooth = "_ZN4mesh6smoothEPKcPliNS_4SideE"

func TestLinesAndInlinedCallsEqualThoseOfElfutils(t *testing.T) {
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		name, contents := library(t, version)
		m := read(t, contents)
		argv := []string{"eu-addr2line", "--inlines", "--basenames", "-e", name}
		var got []string
		for _, function := range []string{smooth, smooth + ".cold", "relax"} {
			symbol, ok := m.Lookup(function)
			if !ok {
				t.Fatalf("no %s", function)
			}
			for address := symbol.Address; address < symbol.Address+symbol.Size; address++ {
				argv = append(argv, fmt.Sprintf("%#x", address))
				for _, s := range m.Source(address) {
					got = append(got, fmt.Sprintf("%s:%d", path.Base(s.File), s.Line))
				}
			}
		}
		var want []string
		for _, line := range strings.Fields(testprogram.Run(t, argv...)) {
			want = append(want, strings.Join(strings.Split(path.Base(line), ":")[:2], ":"))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", version, got, want)
		}
	}
}

// A new compiler with an old assembler writes a DWARF 5 unit with an older table of lines.
func TestAFileHasItsWholePathUnderAnOlderTableOfLines(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/one.c", []byte("int one(void) { return 1; }\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	testprogram.Run(t, "sh", "-ec", `cd "$0"; gcc -gdwarf-5 -S one.c; sed -i '/\.file 0/d' one.s; as -o one.o one.s; gcc -shared -o one.so one.o`, dir)
	m, err := NewCache(Options{}).Open(dir + "/one.so")
	if err != nil {
		t.Fatal(err)
	}
	symbol, _ := m.Lookup("one")
	if got := m.Source(symbol.Address)[0].File; got != dir+"/one.c" {
		t.Errorf("got %q", got)
	}
}

func TestExportedSymbolsNeedNoSectionHeaders(t *testing.T) {
	for _, style := range []string{"gnu", "sysv"} {
		_, contents := library(t, "-Wl,--hash-style="+style)
		whole := read(t, contents)
		last := whole.file.Progs[1]
		cut := read(t, contents[:last.Off+last.Filesz])
		for _, name := range []string{"relax", smooth, "shared_counter"} {
			want, _ := whole.Lookup(name)
			if got, ok := cut.SymbolAt(want.Address + want.Size - 1); !ok || got != want {
				t.Errorf("%s: got %+v, want %+v", style, got, want)
			}
		}
		if symbol, ok := cut.Lookup("counter"); ok {
			t.Errorf("the tail of a name was taken for %+v", symbol)
		}
	}
}

func TestPLTStubsAreNamed(t *testing.T) {
	for _, flags := range [][]string{nil, {"-fcf-protection", "-Wl,-z,ibtplt"}} {
		name, contents := library(t, flags...)
		before, _, _ := strings.Cut(testprogram.Run(t, "objdump", "-d", name), " <sleep@plt>:")
		var address uint64
		if _, err := fmt.Sscanf(before[strings.LastIndexByte(before, '\n')+1:], "%x", &address); err != nil {
			t.Fatal(err)
		}
		if got := read(t, contents).Source(address + 1)[0].Function; got != "sleep@plt" {
			t.Errorf("%q: got %q", flags, got)
		}
	}
}

func TestNamesReadAsInTheSource(t *testing.T) {
	for symbol, want := range map[string]string{
		smooth: "mesh::smooth", smooth + ".cold": "mesh::smooth", "solve.isra.0.cold": "solve", "main._omp_fn.0": "main._omp_fn.0",
		"__halo_MOD_exchange": "halo::exchange", "halo_mp_exchange_": "halo::exchange", "_QMhaloPexchange": "halo::exchange",
		"_ZN9short": "_ZN9short", "dgemm_": "dgemm_",
	} {
		if got := Demangle(symbol); got != want {
			t.Errorf("%s gives %q, want %q", symbol, got, want)
		}
	}
}

// filled is memory in which every byte is 1.
type filled struct{}

func (filled) ReadAt(p []byte, _ int64) (int, error) {
	return copy(p, bytes.Repeat([]byte{1}, len(p))), nil
}

// exercise runs every query on some addresses, and fails if that takes far too
// much memory for the file's size. It returns the number of answers.
func exercise(t *testing.T, contents []byte, code *elf.Section) (answers int) {
	const maxAllocated = 64 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	defer func() {
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > maxAllocated {
			t.Errorf("a file of %d bytes took %d", len(contents), after.TotalAlloc-before.TotalAlloc)
		}
	}()
	cache := NewCache(Options{})
	defer cache.Close()
	m, err := cache.Read("/nowhere/library.so", bytes.NewReader(contents))
	if err != nil {
		return 0
	}
	regs := new(cpu.Registers)
	for reg := range cpu.Reg(cpu.RegCount) {
		regs.Set(reg, 0x1000)
	}
	frame := dwarfexpr.Frame{Regs: regs, Memory: filled{}, CFA: 0x2000}
	m.Lookup("relax")
	for address := code.Addr - 0x100; address < code.Addr+code.Size; address += 13 {
		if row := m.Row(address); row != nil {
			frame.Evaluate(row.CFA.Expression)
		}
		for _, s := range m.Source(address) {
			s.Passed(cpu.RDI, frame)
			answers += len(s.Variables(frame))
		}
	}
	return answers
}

func seeds(t testing.TB) (files [][]byte, code *elf.Section) {
	for _, flags := range []string{"-gdwarf-5", "-gdwarf-4", "-gz"} {
		_, contents := library(t, flags)
		files = append(files, contents)
	}
	return files, read(t, files[0]).file.Section(".text")
}

var damageRounds = flag.Int("damage-rounds", 4, "how often each section is damaged")

// The fuzzer seldom hits the few bytes that matter in a whole file, so this
// aims at each section in turn, and at the headers.
func TestDamageGivesFewerAnswersAndNoCrash(t *testing.T) {
	files, code := seeds(t)
	random := rand.New(rand.NewPCG(1, 2))
	extremes := []uint64{0, 1, 0x7f, 0x80808080, 0x7fffffff, 0xffffffff, 1 << 62, 1<<64 - 1}
	for _, intact := range files {
		if exercise(t, intact, code) == 0 {
			t.Fatal("the intact file gives no variables")
		}
		const headers = 0x400
		size := uint64(len(intact))
		targets := [][2]uint64{{0, headers}, {size - 2*headers, 2 * headers}}
		for _, section := range read(t, intact).file.Sections[1:] {
			targets = append(targets, [2]uint64{section.Offset, section.FileSize + 1})
		}
		for _, target := range slices.Repeat(targets, *damageRounds) {
			damaged := slices.Clone(intact)
			for range 3 {
				word := binary.LittleEndian.AppendUint64(nil, extremes[random.IntN(len(extremes))])
				copy(damaged[target[0]+random.Uint64N(target[1]):], word[:1+random.IntN(len(word))])
			}
			exercise(t, damaged, code)
		}
	}
}

func FuzzModule(f *testing.F) {
	files, code := seeds(f)
	for _, contents := range files {
		f.Add(contents)
	}
	f.Fuzz(func(t *testing.T, contents []byte) { exercise(t, contents, code) })
}

// FuzzSection writes over part of one section, and leaves the file sound around it.
func FuzzSection(f *testing.F) {
	files, code := seeds(f)
	var sections [][]*elf.Section
	for file, contents := range files {
		sections = append(sections, read(f, contents).file.Sections)
		for i, section := range sections[file] {
			if strings.Contains(section.Name, "debug") || strings.Contains(section.Name, "eh_frame") {
				f.Add(uint8(file), uint8(i), uint16(i), []byte{0xff})
			}
		}
	}
	f.Fuzz(func(t *testing.T, file, number uint8, at uint16, damage []byte) {
		i := int(file) % len(files)
		damaged, section := slices.Clone(files[i]), sections[i][int(number)%len(sections[i])]
		copy(damaged[section.Offset+uint64(at)%(section.FileSize+1):section.Offset+section.FileSize], damage)
		exercise(t, damaged, code)
	})
}
