package callargs

import (
	"debug/elf"
	"maps"
	"slices"
)

// An abi describes a calling convention, by DWARF register numbers.
type abi struct {
	arguments []int
	preserved []int
	sp, fp    int
	pushed    int64 // bytes that a call puts on the stack
	decode    func(code []byte, pc uint64) (instruction, bool)
}

var abis = map[elf.Machine]*abi{elf.EM_X86_64: &amd64, elf.EM_AARCH64: &arm64}

// An instruction is reduced to its effect on general registers, the stack and
// the flow of control.
type instruction struct {
	pc      uint64
	size    int
	steps   []step
	flow    flow
	target  uint64
	padding bool
}

type flow int

const (
	continues flow = iota
	branches
	jumps
	dispatches // jumps through a register or a table
	calls
	returns
)

type operation int

const (
	clobber operation = iota // register = ?
	move                     // register = base + offset
	load                     // register = *(base + offset)
	store                    // *(base + offset) = register
)

type step struct {
	op             operation
	register, base int
	offset         int64
	size           int
}

// Two pseudo-registers stand for an untracked value and for 0.
const (
	nothing = 32 + iota
	zero
	registerCount
)

type kind uint8

const (
	unknown     kind = iota
	argument         // the low bytes of argument n
	frame            // CFA + n
	constant         // n
	loaded           // *n
	loadedTwice      // **n
)

type value struct {
	n    int64
	kind kind
	size uint8
}

func (v value) is(n int) bool { return v.kind == argument && v.n == int64(n) }

// truncate returns what is known of the low bytes of v.
func (v value) truncate(size int) value {
	switch {
	case size == 8:
		return v
	case size == 4 && v.kind != frame && v.kind != constant && v.kind != unknown:
		v.size = 4
		return v
	}
	return value{}
}

func (v value) plus(offset int64) value {
	if v.kind == frame || v.kind == constant {
		v.n += offset
	} else if offset != 0 {
		return value{}
	}
	return v
}

type state struct {
	registers [registerCount]value
	slots     map[int64]value // copies of arguments, by distance from the CFA
	// exposed is the lowest address in the frame to which a pointer was made.
	// Other code may change anything from there up to the CFA.
	exposed int64
}

// stackArguments is how many arguments beyond the registers' are tracked:
// MPI_Sendrecv has 12 in all.
const stackArguments = 6

// maxSlots bounds the size of a state, whatever the code does.
const maxSlots = 64

func (a *abi) entryStack() value { return value{kind: frame, n: -a.pushed, size: 8} }

func (a *abi) entryState() *state {
	s := &state{slots: map[int64]value{}}
	s.registers[a.sp] = a.entryStack()
	s.registers[zero] = value{kind: constant, size: 8}
	for n, r := range a.arguments {
		s.registers[r] = value{kind: argument, n: int64(n), size: 8}
	}
	for n := range int64(stackArguments) {
		s.slots[8*n] = value{kind: argument, n: int64(len(a.arguments)) + n, size: 8}
	}
	return s
}

func (s *state) clone() *state {
	c := *s
	c.slots = maps.Clone(s.slots)
	return &c
}

// meet keeps what holds in both states, and reports whether s changed.
func (s *state) meet(other *state) bool {
	changed := other.exposed < s.exposed
	s.exposed = min(s.exposed, other.exposed)
	for r, v := range s.registers {
		s.registers[r] = common(v, other.registers[r])
		changed = changed || s.registers[r] != v
	}
	for offset, v := range s.slots {
		s.slots[offset] = common(v, other.slots[offset])
		changed = changed || s.slots[offset] != v
	}
	return changed
}

func common(a, b value) value {
	if a.kind != b.kind || a.n != b.n {
		return value{}
	}
	a.size = min(a.size, b.size)
	return a
}

func (s *state) apply(abi *abi, st step) {
	address := s.registers[st.base].plus(st.offset)
	switch st.op {
	case clobber:
		s.set(abi, st.register, value{})
	case move:
		s.set(abi, st.register, address.truncate(st.size))
	case load:
		s.set(abi, st.register, s.read(address).truncate(st.size))
	case store:
		s.write(address, s.registers[st.register].truncate(st.size), st.size)
	}
}

func (s *state) set(abi *abi, register int, v value) {
	if register >= nothing {
		return
	}
	s.registers[register] = v
	if v.kind == frame && register != abi.sp && !s.isFramePointer(abi, register) {
		s.exposed = min(s.exposed, v.n)
	}
}

// isFramePointer tells the set-up of a frame pointer, which copies the stack
// pointer, from the use of that register for the address of a local.
func (s *state) isFramePointer(abi *abi, register int) bool {
	return register == abi.fp && (abi.pushed == 0 || s.registers[register].n == -2*abi.pushed)
}

func (s *state) read(address value) value {
	switch {
	case address.kind == frame:
		return s.slots[address.n]
	case address.kind == constant:
		return value{kind: loaded, n: address.n, size: 8}
	case address.kind == loaded && address.size == 8:
		return value{kind: loadedTwice, n: address.n, size: 8}
	}
	return value{}
}

func (s *state) write(address, v value, size int) {
	if address.kind != frame {
		s.forget(s.exposed, 0)
		return
	}
	s.forget(address.n, address.n+int64(size))
	if v.kind == argument && len(s.slots) < maxSlots {
		s.slots[address.n] = v
	}
}

func (s *state) forget(from, to int64) {
	maps.DeleteFunc(s.slots, func(offset int64, v value) bool {
		return from < to && offset < to && offset+int64(v.size) > from
	})
}

func (s *state) call(abi *abi) {
	for r := range nothing {
		if r != abi.sp && !slices.Contains(abi.preserved, r) {
			s.registers[r] = value{}
		}
	}
	s.forget(s.exposed, 0)
}
