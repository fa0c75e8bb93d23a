// Package callargs finds where a function keeps its arguments while it calls
// another, by a data-flow pass over its machine code. It needs no debug
// information, and answers "nowhere" when the compiler has not kept an argument.
package callargs

import (
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// MaxCode is the size of the largest function that is analysed. MPICH's
// bindings, with their whole fast path inlined, stay well below it.
const MaxCode = 256 << 10

// A Location holds a copy of an argument for the whole of a call.
type Location struct {
	InRegister bool
	Register   int   // the DWARF number of a callee-saved register
	Offset     int64 // otherwise, the distance from the function's CFA
	Size       int   // how many of the argument's low bytes are there
}

// A Function is the result of Analyse.
type Function struct {
	abi     *abi
	atCall  map[uint64]*state // by return address
	results map[uint64]value  // what is stored through argument 0, by instruction
}

// Analyse runs the pass over the code of one function that begins at entry.
// fatal reports whether a function that it calls is known never to return; it
// is given the address of the callee, or of the pointer through which it is called.
func Analyse(machine elf.Machine, code []byte, entry uint64, fatal func(callee uint64) bool) (*Function, error) {
	abi := abis[machine]
	if abi == nil {
		return nil, fmt.Errorf("arguments cannot be tracked in %v code", machine)
	}
	if len(code) == 0 || len(code) > MaxCode {
		return nil, fmt.Errorf("a function of %d bytes is not analysed", len(code))
	}
	p := &pass{
		Function: Function{abi: abi, atCall: map[uint64]*state{}, results: map[uint64]value{}},
		index:    map[uint64]int{},
		before:   map[int]*state{},
	}
	if err := p.decode(code, entry, fatal); err != nil {
		return nil, err
	}
	if err := p.solve(); err != nil {
		return nil, err
	}
	return &p.Function, nil
}

// Argument returns every place that holds argument n, counted from 0, during
// the call that returns to the given address.
func (f *Function) Argument(returnAddress uint64, n int) []Location {
	s := f.atCall[returnAddress]
	if s == nil {
		return nil
	}
	var places []Location
	for _, r := range f.abi.preserved {
		if v := s.registers[r]; v.is(n) {
			places = append(places, Location{InRegister: true, Register: r, Size: int(v.size)})
		}
	}
	for _, offset := range slices.Sorted(maps.Keys(s.slots)) {
		if v := s.slots[offset]; v.is(n) {
			places = append(places, Location{Offset: offset, Size: int(v.size)})
		}
	}
	return places
}

// Getter reports which variable a function of the form "*arg0 = variable"
// reads. If indirect is true, the address holds a pointer to the variable.
func (f *Function) Getter() (address uint64, indirect, ok bool) {
	if len(f.results) != 1 {
		return 0, false, false
	}
	v := slices.Collect(maps.Values(f.results))[0]
	return uint64(v.n), v.kind == loadedTwice, v.kind == loaded || v.kind == loadedTwice
}

// Thunk reports where a function jumps to if it does nothing else, so that its
// arguments are that function's.
func Thunk(machine elf.Machine, code []byte, entry uint64) (target uint64, ok bool) {
	for abi := abis[machine]; abi != nil && len(code) > 0; {
		in, ok := abi.decode(code, entry)
		if !ok || len(in.steps) > 0 || in.flow != continues {
			return in.target, ok && in.flow == jumps
		}
		code, entry = code[in.size:], entry+uint64(in.size)
	}
	return 0, false
}

type pass struct {
	Function
	code   []instruction
	index  map[uint64]int
	leader []bool         // whether an instruction begins a block
	before map[int]*state // by leader
	work   []int
	// late holds edges that may not exist: the one after a call, which need not
	// return, and those of a jump table. They are followed last.
	late []edge
}

type edge struct {
	to    int
	state *state
}

func (p *pass) decode(code []byte, pc uint64, fatal func(uint64) bool) error {
	for len(code) > 0 {
		in, ok := p.abi.decode(code, pc)
		if !ok {
			return fmt.Errorf("unknown instruction at %#x", pc)
		}
		if in.pc = pc; in.flow == calls && fatal(in.target) {
			in.flow = returns
		}
		p.index[pc] = len(p.code)
		p.code = append(p.code, in)
		code, pc = code[in.size:], pc+uint64(in.size)
	}
	p.leader = make([]bool, len(p.code)+1)
	for i, in := range p.code {
		if target, ok := p.index[in.target]; ok && (in.flow == branches || in.flow == jumps) {
			p.leader[target] = true
		}
		p.leader[i+1] = p.leader[i+1] || in.flow != continues
	}
	return nil
}

// maxVisits bounds the work for each instruction. Compiled code settles in a
// handful of visits.
const maxVisits = 64

func (p *pass) solve() error {
	p.reach(0, p.abi.entryState())
	for budget := maxVisits * len(p.code); len(p.work)+len(p.late) > 0; budget-- {
		if budget < 0 {
			return errors.New("the function's data flow does not settle")
		}
		if n := len(p.work); n > 0 {
			start := p.work[n-1]
			p.work = p.work[:n-1]
			budget -= p.runBlock(start)
			continue
		}
		e := p.late[0]
		p.late = p.late[1:]
		// Real paths agree on the depth of the stack where they meet.
		if old := p.before[e.to]; old == nil || old.registers[p.abi.sp] == e.state.registers[p.abi.sp] {
			p.reach(e.to, e.state)
		}
	}
	return nil
}

// runBlock passes the state through one block, and returns the work done.
func (p *pass) runBlock(start int) int {
	s := p.before[start].clone()
	i := start
	for ; ; i++ {
		for _, step := range p.code[i].steps {
			if step.op == store && s.registers[step.base].is(0) && step.offset == 0 {
				p.results[p.code[i].pc] = s.registers[step.register]
			}
			s.apply(p.abi, step)
		}
		if i+1 == len(p.code) || p.leader[i+1] {
			break
		}
	}
	switch in := p.code[i]; in.flow {
	case continues:
		p.reach(i+1, s)
	case branches, jumps:
		if target, ok := p.index[in.target]; ok {
			p.reach(target, s)
		}
		if in.flow == branches {
			p.reach(i+1, s)
		}
	case calls:
		s.call(p.abi)
		p.atCall[in.pc+uint64(in.size)] = s
		p.late = append(p.late, edge{p.skipPadding(i + 1), s})
	case dispatches:
		p.dispatch(s)
		return len(p.code) / maxVisits
	}
	return i - start
}

// dispatch assumes that an indirect jump can reach every block that nothing
// falls into. If the stack is as on entry, the jump is a tail call instead.
func (p *pass) dispatch(s *state) {
	if s.registers[p.abi.sp] == p.abi.entryStack() {
		return
	}
	for i, in := range p.code {
		if in.flow == jumps || in.flow == returns || in.flow == dispatches {
			p.late = append(p.late, edge{p.skipPadding(i + 1), s})
		}
	}
}

func (p *pass) skipPadding(i int) int {
	for i+1 < len(p.code) && p.code[i].padding {
		i++
	}
	return i
}

func (p *pass) reach(i int, s *state) {
	if i >= len(p.code) {
		return
	}
	if old := p.before[i]; old == nil {
		p.before[i] = s.clone()
	} else if !old.meet(s) {
		return
	}
	p.work = append(p.work, i)
}
