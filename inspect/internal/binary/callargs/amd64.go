package callargs

import (
	"bytes"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

const (
	rax = iota
	rdx
	rcx
	rbx
	rsi
	rdi
	rbp
	rsp
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
)

var amd64 = abi{
	arguments: []int{rdi, rsi, rdx, rcx, r8, r9},
	preserved: []int{rbx, rbp, r12, r13, r14, r15},
	sp:        rsp,
	fp:        rbp,
	pushed:    8,
	decode:    decodeAMD64,
}

var endbr64 = []byte{0xf3, 0x0f, 0x1e, 0xfa}

// implicitWrites lists the registers that instructions change without naming them.
var implicitWrites = map[x86asm.Op][]int{
	x86asm.MUL: {rax, rdx}, x86asm.DIV: {rax, rdx}, x86asm.IDIV: {rax, rdx},
	x86asm.CBW: {rax}, x86asm.CWDE: {rax}, x86asm.LAHF: {rax}, x86asm.CMPXCHG: {rax},
	x86asm.CWD: {rdx}, x86asm.CDQ: {rdx}, x86asm.CQO: {rdx},
	x86asm.CMPXCHG8B: {rax, rdx}, x86asm.CMPXCHG16B: {rax, rdx}, x86asm.XGETBV: {rax, rdx},
	x86asm.RDTSC: {rax, rdx}, x86asm.RDTSCP: {rax, rdx, rcx},
	x86asm.CPUID: {rax, rbx, rcx, rdx}, x86asm.SYSCALL: {rax, rcx, r11},
}

func decodeAMD64(code []byte, pc uint64) (instruction, bool) {
	if bytes.HasPrefix(code, endbr64) {
		return instruction{size: len(endbr64)}, true
	}
	// The decoder reads ahead of a truncated instruction.
	var padded [32]byte
	copy(padded[:], code)
	raw, err := x86asm.Decode(padded[:], 64)
	if err != nil || raw.Op == 0 || raw.Len > len(code) {
		return instruction{}, false
	}
	x := x86{Inst: raw, next: pc + uint64(raw.Len)}
	in := instruction{size: raw.Len, padding: raw.Op == x86asm.NOP}
	distance, relative := raw.Args[0].(x86asm.Rel)
	if relative {
		in.target = x.next + uint64(distance)
	} else if base, slot := x.address(raw.Args[0]); base == zero {
		in.target = uint64(slot)
	}
	switch {
	case raw.Op == x86asm.CALL:
		in.flow = calls
	case raw.Op == x86asm.RET || raw.Op == x86asm.UD2 || raw.Op == x86asm.HLT:
		in.flow = returns
	case raw.Op == x86asm.JMP && relative:
		in.flow = jumps
	case raw.Op == x86asm.JMP:
		in.flow = dispatches
	case relative:
		in.flow = branches
	default:
		in.steps = x.steps()
	}
	return in, true
}

type x86 struct {
	x86asm.Inst
	next uint64
}

func (x x86) steps() []step {
	to, size := generalRegister(x.Args[0])
	switch x.Op {
	case x86asm.NOP, x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.CDQE:
		return nil
	case x86asm.MOV, x86asm.MOVSXD:
		return []step{x.copy()}
	case x86asm.LEA:
		base, offset := x.address(x.Args[1])
		if m, ok := x.Args[1].(x86asm.Mem); ok && m.Index != 0 {
			// Taking the address of a local array's element exposes the array.
			base, _ = generalRegister(m.Base)
			return []step{{op: move, register: to, base: base, offset: offset, size: size}, {op: clobber, register: to}}
		}
		return []step{{op: move, register: to, base: base, offset: offset, size: size}}
	case x86asm.PUSH:
		// A push saves a register, or passes an argument that the callee owns.
		return []step{moveStack(-8), {op: store, register: nothing, base: rsp, size: 8}}
	case x86asm.POP:
		return []step{moveStack(8), x.overwrite(x.Args[0])}
	case x86asm.LEAVE:
		return []step{{op: move, register: rsp, base: rbp, offset: 8, size: 8}, {op: clobber, register: rbp}}
	case x86asm.XCHG, x86asm.XADD:
		return []step{x.overwrite(x.Args[0]), x.overwrite(x.Args[1])}
	case x86asm.ADD, x86asm.SUB:
		if n, ok := x.Args[1].(x86asm.Imm); ok && to == rsp && size == 8 {
			if x.Op == x86asm.SUB {
				n = -n
			}
			return []step{moveStack(int64(n))}
		}
	}
	steps := []step{x.overwrite(x.Args[0])}
	for _, r := range x.implicit() {
		steps = append(steps, step{op: clobber, register: r})
	}
	return steps
}

func (x x86) implicit() []int {
	if x.Op == x86asm.IMUL && x.Args[1] == nil {
		return implicitWrites[x86asm.MUL]
	}
	for _, arg := range x.Args {
		if m, ok := arg.(x86asm.Mem); ok && (m.Segment == x86asm.ES || m.Segment == x86asm.DS) {
			return []int{rax, rcx, rsi, rdi} // a string instruction
		}
	}
	if strings.Contains(x.Op.String(), "STRI") {
		return []int{rcx}
	}
	return implicitWrites[x.Op]
}

func moveStack(n int64) step { return step{op: move, register: rsp, base: rsp, offset: n, size: 8} }

func (x x86) copy() step {
	to, toSize := generalRegister(x.Args[0])
	from, fromSize := generalRegister(x.Args[1])
	if _, ok := x.Args[0].(x86asm.Mem); ok {
		st := x.overwrite(x.Args[0])
		st.register = from
		return st
	}
	if _, ok := x.Args[1].(x86asm.Mem); ok {
		base, offset := x.address(x.Args[1])
		return step{op: load, register: to, base: base, offset: offset, size: min(toSize, x.MemBytes)}
	}
	return step{op: move, register: to, base: from, size: min(toSize, fromSize)}
}

// widestStore stands in when the decoder does not give an operand's size.
const widestStore = 64

func (x x86) overwrite(arg x86asm.Arg) step {
	if _, ok := arg.(x86asm.Mem); !ok {
		r, _ := generalRegister(arg)
		return step{op: clobber, register: r}
	}
	base, offset := x.address(arg)
	st := step{op: store, register: nothing, base: base, offset: offset, size: x.MemBytes}
	if st.size == 0 {
		st.size = widestStore
	}
	return st
}

func (x x86) address(arg x86asm.Arg) (base int, offset int64) {
	m, _ := arg.(x86asm.Mem)
	offset = int64(int32(m.Disp))
	if m.Base == x86asm.RIP {
		return zero, int64(x.next) + offset
	}
	base, size := generalRegister(m.Base)
	if m.Index != 0 || m.Segment != 0 || size != 8 {
		base = nothing
	}
	return base, offset
}

var encodingOrder = [16]int{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15}

func generalRegister(arg x86asm.Arg) (number, size int) {
	r, _ := arg.(x86asm.Reg)
	switch {
	case r >= x86asm.RAX && r <= x86asm.R15:
		return encodingOrder[r-x86asm.RAX], 8
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return encodingOrder[r-x86asm.EAX], 4
	case r >= x86asm.AX && r <= x86asm.R15W:
		return encodingOrder[r-x86asm.AX], 2
	case r >= x86asm.AL && r <= x86asm.BL:
		return encodingOrder[r-x86asm.AL], 1
	case r >= x86asm.AH && r <= x86asm.R15B:
		return encodingOrder[r-x86asm.AH], 1
	}
	return nothing, 0
}
