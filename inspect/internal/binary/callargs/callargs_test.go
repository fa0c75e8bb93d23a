package callargs

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"perch/test/testcluster"
)

// record is what testdata/calls.c writes at each call.
type record struct {
	Registers          [32]uint64
	ReturnAddress, CFA uint64
	Stack              [64 * 8]byte
}

func (r *record) value(place Location) uint64 {
	v := r.Registers[place.Register]
	if !place.InRegister {
		v = binary.LittleEndian.Uint64(r.Stack[int64(len(r.Stack)/2)+place.Offset:])
	}
	return v << (64 - 8*place.Size) >> (64 - 8*place.Size)
}

func returnsAlways(uint64) bool { return false }

type program struct {
	*elf.File
	path string
}

func build(t testing.TB, compiler, level string) program {
	testcluster.Need(t, "cross compilers and QEMU")
	path := filepath.Join(t.TempDir(), "calls")
	out, err := exec.Command(compiler, level, "-Wall", "-Wextra", "-Werror", "-static", "-nostdlib", "-fno-stack-protector",
		"-fno-reorder-blocks-and-partition", "-o", path, "testdata/calls.c").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return program{file, path}
}

func (p program) symbol(name string) elf.Symbol {
	symbols, _ := p.Symbols()
	return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })]
}

func (p program) code(name string) []byte {
	text, _ := p.Section(".text").Data()
	return text[p.symbol(name).Value-p.Section(".text").Addr:][:p.symbol(name).Size]
}

func (p program) analyse(t *testing.T, name string) *Function {
	f, err := Analyse(p.Machine, p.code(name), p.symbol(name).Value, returnsAlways)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

var toolchains = map[string]string{"x86_64-linux-gnu-gcc": "qemu-x86_64", "aarch64-linux-gnu-gcc": "qemu-aarch64"}

func TestEveryPlaceFoundHoldsTheArgument(t *testing.T) {
	subjects := []struct {
		name     string
		mustFind []int
	}{
		{"keeps_all", []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}},
		{"changes_some", []int{0, 3, 4, 5, 9}},
		{"lends_one", []int{8, 9}},
		{"switches", []int{0, 2, 3, 4}},
	}
	for compiler, emulator := range toolchains {
		for _, level := range []string{"-O0", "-O2", "-Os"} {
			t.Run(compiler+level, func(t *testing.T) {
				p := build(t, compiler, level)
				out, err := exec.Command(emulator, p.path).Output()
				records := make([]record, len(subjects))
				if err != nil || binary.Read(bytes.NewReader(out), binary.LittleEndian, records) != nil {
					t.Fatalf("the program wrote %d bytes: %v", len(out), err)
				}
				for i, subject := range subjects {
					checkPlaces(t, subject.name, p.analyse(t, subject.name), &records[i], subject.mustFind)
				}
			})
		}
	}
}

func checkPlaces(t *testing.T, name string, f *Function, r *record, mustFind []int) {
	for n := range 10 {
		places := f.Argument(r.ReturnAddress, n)
		if len(places) == 0 && slices.Contains(mustFind, n) {
			t.Errorf("%s: argument %d is not found", name, n)
		}
		for _, place := range places {
			// An int on the stack leaves the rest of its word undefined.
			if got := r.value(place); uint32(got) != uint32(1000+n) || n%2 == 0 && got>>32 != 0 {
				t.Errorf("%s: argument %d is said to be at %+v, which holds %d", name, n, place, got)
			}
		}
	}
}

func TestAGetterGivesItsVariableAway(t *testing.T) {
	for compiler := range toolchains {
		p := build(t, compiler, "-O2")
		if address, indirect, ok := p.analyse(t, "getter").Getter(); !ok || indirect || address != p.symbol("level").Value {
			t.Errorf("%s: Getter() = %#x, %v, %v; want %#x", compiler, address, indirect, ok, p.symbol("level").Value)
		}
		if _, _, ok := p.analyse(t, "change").Getter(); ok {
			t.Errorf("%s: storing a constant makes no getter", compiler)
		}
	}
}

func TestOnlyABareJumpIsAThunk(t *testing.T) {
	jump := []byte{0xe9, 0x10, 0, 0, 0}
	if target, ok := Thunk(elf.EM_X86_64, slices.Concat(endbr64, jump), 0x1000); !ok || target != 0x1019 {
		t.Errorf("Thunk() = %#x, %v", target, ok)
	}
	swapArguments := []byte{0x48, 0x87, 0xfe}
	if _, ok := Thunk(elf.EM_X86_64, slices.Concat(swapArguments, jump), 0x1000); ok {
		t.Error("a function that changes its arguments is no thunk")
	}
}

func FuzzAnalyse(f *testing.F) {
	for compiler := range toolchains {
		p := build(f, compiler, "-O2")
		f.Add(p.code("switches"))
		f.Add(p.code("lends_one"))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		for machine, abi := range abis {
			Thunk(machine, code, 0x1000)
			function, err := Analyse(machine, code, 0x1000, returnsAlways)
			if err != nil {
				continue
			}
			for address := range function.atCall {
				for _, place := range function.Argument(address, 0) {
					if place.InRegister && !slices.Contains(abi.preserved, place.Register) {
						t.Fatalf("%+v does not survive a call", place)
					}
				}
			}
		}
	})
}
