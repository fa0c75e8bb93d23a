package mpireader

import (
	"debug/elf"
	"io"
	"slices"
	"strings"

	"perch/inspect/internal/binary/callargs"
	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/symbols"
	"perch/inspect/internal/binary/unwind"
	"perch/inspect/internal/hang/mpi/mpilib"
)

// flows caches each function's analysis, so that a node does it once.
type flows map[flowKey]flow

type flowKey struct {
	module *symbols.Module
	name   string
}

type flow struct {
	*callargs.Function // nil if there is none
	entry              uint64
}

var machines = map[cpu.Arch]elf.Machine{cpu.AMD64: elf.EM_X86_64, cpu.ARM64: elf.EM_AARCH64}

// of analyses the code that does the work of a module's C function.
func (f flows) of(m *symbols.Module, name string) flow {
	key := flowKey{m, name}
	if _, ok := f[key]; !ok && m != nil {
		f[key] = analyse(m, name)
	}
	return f[key]
}

// fatalFunctions never return, so the code after a call to one belongs to another path.
var fatalFunctions = []string{"__stack_chk_fail", "__assert_fail", "abort", "exit", "_exit"}

func analyse(m *symbols.Module, name string) flow {
	symbol, ok := m.Lookup(name)
	if !ok {
		return flow{}
	}
	entry, size := symbol.Address, symbol.Size
	if target, ok := callargs.Thunk(machines[m.Arch], m.Bytes(entry, size), entry); ok {
		if row := m.Row(target); row != nil && row.Start == target {
			entry, size = target, row.End-target
		}
	}
	if size > callargs.MaxCode {
		return flow{}
	}
	function, _ := callargs.Analyse(machines[m.Arch], m.Bytes(entry, size), entry, func(callee uint64) bool {
		name, _, ok := m.PLT(callee)
		if !ok {
			name, _ = m.SlotName(callee)
		}
		return slices.Contains(fatalFunctions, name)
	})
	return flow{function, entry}
}

// arguments are those of one active call.
type arguments struct {
	flow   flow
	frame  *unwind.Frame
	memory io.ReaderAt
}

// argumentsOf returns the arguments of a thread's frame, if it belongs to the
// named function. After a tail call it does not.
func (f flows) argumentsOf(t *thread, index int, function string) arguments {
	frame := &t.frames[index]
	args := arguments{frame: frame, memory: t.Thread}
	if found := f.of(frame.Image.Module, function); found.Function != nil {
		if row := frame.Image.Row(frame.Site()); row != nil && row.Start == found.entry {
			args.flow = found
		}
	}
	return args
}

// innerRoot searches the frames of Open MPI's algorithms for a root that the call itself
// no longer holds. They take the call's arguments first; the communicator confirms this.
func (f flows) innerRoot(t *thread, sig signature, comm uint64) int {
	infix := "_" + strings.ToLower(strings.TrimPrefix(t.inner.Name, "MPI_")) + "_intra"
	for i, frame := range t.frames[:t.inner.Caller] {
		if frame.Image.Module == nil {
			continue
		}
		if symbol, _ := frame.Image.SymbolAt(frame.Site()); strings.Contains(symbol.Name, infix) {
			if args := f.argumentsOf(t, i, symbol.Name); comm != 0 && args.pointer(sig.comm) == comm {
				return args.int(sig.root)
			}
		}
	}
	return mpilib.Missing
}

// get returns the low bytes of an argument, counted from 1. It is unknown if no
// copy remains, or if its copies disagree.
func (a arguments) get(n, size int) (value uint64, known bool) {
	if n == 0 || a.flow.Function == nil || a.frame.Interrupted {
		return 0, false
	}
	for _, place := range a.flow.Argument(a.frame.PC-a.frame.Image.Bias, n-1) {
		v, ok := a.read(place)
		if !ok || place.Size < size {
			continue
		}
		if v &= ^uint64(0) >> (64 - 8*size); known && v != value {
			return 0, false
		}
		value, known = v, true
	}
	return value, known
}

func (a arguments) read(place callargs.Location) (uint64, bool) {
	if place.InRegister {
		return a.frame.Regs.Get(cpu.Reg(place.Register))
	}
	return cpu.Word(a.memory, a.frame.CFA+uint64(place.Offset))
}

// int returns mpilib.Missing for an argument that is unknown.
func (a arguments) int(n int) int {
	if v, ok := a.get(n, 4); ok {
		return int(int32(v))
	}
	return mpilib.Missing
}

// pointer returns 0 for an argument that is unknown.
func (a arguments) pointer(n int) uint64 {
	v, _ := a.get(n, cpu.WordSize)
	return v
}

// handle reads an argument that is a pointer in one library and an int in another.
func (a arguments) handle(n int) uint64 {
	if v, ok := a.get(n, cpu.WordSize); ok {
		return v
	}
	v, _ := a.get(n, 4)
	return v
}

// threadMultiple is MPI_THREAD_MULTIPLE in Open MPI and MPICH.
const threadMultiple = 3

// oneCallAtATime reports whether the library is known to have been started at a
// thread level under which no thread may call it while another is inside.
func (f flows) oneCallAtATime(library symbols.Image, memory io.ReaderAt) bool {
	var address uint64
	if query := f.of(library.Module, "PMPI_Query_thread"); query.Function != nil {
		if variable, indirect, ok := query.Getter(); ok {
			if address = variable + library.Bias; indirect {
				address, _ = cpu.Word(memory, address)
			}
		} else if symbol, ok := library.Lookup("MPIR_ThreadInfo"); ok {
			address = symbol.Address + library.Bias
		}
	}
	level, ok := cpu.Word(memory, address)
	return ok && uint32(level) < threadMultiple
}
