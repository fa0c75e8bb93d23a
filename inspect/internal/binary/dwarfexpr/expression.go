// Package dwarfexpr evaluates DWARF expressions, the small stack programs
// that say where a caller's register or a variable is.
package dwarfexpr

import (
	"encoding/binary"
	"io"

	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/decode"
)

// maxSteps ends an expression that loops. Real ones take tens of steps.
const maxSteps = 1000

// Kind says how to interpret a Result's number.
type Kind uint8

// The kinds of result.
const (
	Address  Kind = iota // the object is in memory there
	Register             // the object is in the register of that number
	Value                // the number is the object
)

// Result is where an object is.
type Result struct {
	Kind   Kind
	Number uint64
}

// Frame is what an expression can refer to. An operation that needs a missing
// part fails.
type Frame struct {
	Regs   *cpu.Registers
	Memory io.ReaderAt
	Bias   uint64 // how far the module lies from its link-time addresses
	CFA    uint64 // 0 if unknown
	Base   uint64 // the function's frame base; 0 if unknown
	// Indexed returns an entry of the unit's address table.
	Indexed func(index uint64) (uint64, bool)
	// AtEntry returns what a register held when the function was called.
	AtEntry func(cpu.Reg) (uint64, bool)
}

const (
	opAddr          = 0x03
	opDeref         = 0x06
	opConst1u       = 0x08
	opConst8s       = 0x0f
	opConstu        = 0x10
	opConsts        = 0x11
	opDup           = 0x12
	opDrop          = 0x13
	opOver          = 0x14
	opPick          = 0x15
	opSwap          = 0x16
	opRot           = 0x17
	opAbs           = 0x19
	opAnd           = 0x1a
	opDiv           = 0x1b
	opMinus         = 0x1c
	opMod           = 0x1d
	opMul           = 0x1e
	opNeg           = 0x1f
	opNot           = 0x20
	opOr            = 0x21
	opPlus          = 0x22
	opPlusUconst    = 0x23
	opShl           = 0x24
	opShr           = 0x25
	opShra          = 0x26
	opXor           = 0x27
	opBra           = 0x28
	opEq            = 0x29
	opGe            = 0x2a
	opGt            = 0x2b
	opLe            = 0x2c
	opLt            = 0x2d
	opNe            = 0x2e
	opSkip          = 0x2f
	opLit0          = 0x30
	opReg0          = 0x50
	opBreg0         = 0x70
	opRegx          = 0x90
	opFbreg         = 0x91
	opBregx         = 0x92
	opDerefSize     = 0x94
	opNop           = 0x96
	opCallFrameCFA  = 0x9c
	opImplicitValue = 0x9e
	opStackValue    = 0x9f
	opAddrx         = 0xa1
	opEntryValue    = 0xa3
	opGNUEntryValue = 0xf3

	// family is how many operations follow each of opLit0, opReg0 and opBreg0.
	family = 32
)

type evaluator struct {
	*Frame
	program []byte
	code    decode.Cursor
	stack   []uint64
	kind    Kind
}

// Evaluate runs a program on a stack that starts with the given values. It
// reports false if the program is damaged, needs something unknown, or
// describes an object in several pieces.
func (f *Frame) Evaluate(program []byte, initial ...uint64) (Result, bool) {
	e := evaluator{Frame: f, program: program, code: decode.Over(program), stack: initial}
	for steps := 0; e.code.More(); steps++ {
		// Nothing but pieces may follow a register or a value.
		if steps == maxSteps || e.kind != Address {
			return Result{}, false
		}
		e.step(e.code.Byte())
	}
	result := Result{Kind: e.kind, Number: e.pop()}
	return result, e.code.OK()
}

// RegisterOf returns the register that a program names, if that is all it does.
func RegisterOf(program []byte) (cpu.Reg, bool) {
	if len(program) != 1 || program[0] < opReg0 || program[0] >= opReg0+family {
		return 0, false
	}
	return cpu.Reg(program[0] - opReg0), true
}

func (e *evaluator) push(values ...uint64) { e.stack = append(e.stack, values...) }

func (e *evaluator) pick(depth int) uint64 {
	if depth >= len(e.stack) {
		e.code.Fail()
		return 0
	}
	return e.stack[len(e.stack)-1-depth]
}

func (e *evaluator) pop() uint64 {
	top := e.pick(0)
	e.stack = e.stack[:max(len(e.stack)-1, 0)]
	return top
}

// need passes a value through, and fails the evaluation if it is unknown.
func (e *evaluator) need(value uint64, known bool) uint64 {
	if !known {
		e.code.Fail()
	}
	return value
}

func (e *evaluator) step(op byte) {
	switch {
	case op >= opLit0 && op < opLit0+family:
		e.push(uint64(op - opLit0))
	case op >= opReg0 && op < opReg0+family:
		e.kind = Register
		e.push(uint64(op - opReg0))
	case op >= opBreg0 && op < opBreg0+family:
		e.pushRelative(cpu.Reg(op - opBreg0))
	case op >= opConst1u && op <= opConst8s:
		// These opcodes come in pairs, unsigned then signed, of 1, 2, 4 and 8 bytes.
		size := 1 << ((op - opConst1u) / 2)
		if (op-opConst1u)%2 == 0 {
			e.push(e.code.Uint(size))
		} else {
			e.push(uint64(e.code.Int(size)))
		}
	case e.load(op), e.shuffle(op):
	default:
		right, left := e.pop(), e.pop()
		e.push(e.need(binaryOp(op, left, right)))
	}
}

func (e *evaluator) pushRelative(reg cpu.Reg) {
	e.push(e.need(e.Regs.Get(reg)) + uint64(e.code.SLEB()))
}

// load runs op if it brings in a value from the program or the frame.
func (e *evaluator) load(op byte) bool {
	switch op {
	case opAddr:
		e.push(e.code.Uint(cpu.WordSize) + e.Bias)
	case opAddrx:
		if e.Indexed == nil {
			return false
		}
		e.push(e.need(e.Indexed(e.code.ULEB())) + e.Bias)
	case opConstu:
		e.push(e.code.ULEB())
	case opConsts:
		e.push(uint64(e.code.SLEB()))
	case opRegx:
		e.kind = Register
		e.push(e.code.ULEB())
	case opBregx:
		e.pushRelative(cpu.Reg(e.code.ULEB()))
	case opFbreg:
		e.push(e.need(e.Base, e.Base != 0) + uint64(e.code.SLEB()))
	case opCallFrameCFA:
		e.push(e.need(e.CFA, e.CFA != 0))
	case opDeref:
		e.push(e.need(cpu.Word(e.Memory, e.pop())))
	case opDerefSize:
		var word [cpu.WordSize]byte
		ok := cpu.Read(e.Memory, word[:min(e.code.Byte(), cpu.WordSize)], e.pop())
		e.push(e.need(binary.LittleEndian.Uint64(word[:]), ok))
	case opImplicitValue:
		e.kind = Value
		e.push(e.code.Uint(int(e.code.ULEB())))
	case opEntryValue, opGNUEntryValue:
		reg, ok := RegisterOf(e.code.Bytes(e.code.ULEB()))
		if !ok || e.AtEntry == nil {
			return false
		}
		e.push(e.need(e.AtEntry(reg)))
	default:
		return false
	}
	return true
}

// shuffle runs op if it rearranges the stack, changes its top, or branches.
func (e *evaluator) shuffle(op byte) bool {
	switch op {
	case opNop:
	case opStackValue:
		e.kind = Value
	case opDup:
		e.push(e.pick(0))
	case opOver:
		e.push(e.pick(1))
	case opPick:
		e.push(e.pick(int(e.code.Byte())))
	case opDrop:
		e.pop()
	case opSwap:
		e.push(e.pop(), e.pop())
	case opRot:
		first, second, third := e.pop(), e.pop(), e.pop()
		e.push(first, third, second)
	case opAbs:
		top := int64(e.pop())
		e.push(uint64(max(top, -top)))
	case opNeg:
		e.push(-e.pop())
	case opNot:
		e.push(^e.pop())
	case opPlusUconst:
		e.push(e.pop() + e.code.ULEB())
	case opSkip, opBra:
		distance := e.code.Int(2)
		if (op == opSkip || e.pop() != 0) && e.code.OK() {
			target := e.code.Pos() + uint64(distance)
			e.code = decode.Over(e.program)
			e.code.Skip(target)
		}
	default:
		return false
	}
	return true
}

func binaryOp(op byte, a, b uint64) (uint64, bool) {
	switch op {
	case opAnd:
		return a & b, true
	case opOr:
		return a | b, true
	case opXor:
		return a ^ b, true
	case opPlus:
		return a + b, true
	case opMinus:
		return a - b, true
	case opMul:
		return a * b, true
	case opShl:
		return a << b, true
	case opShr:
		return a >> b, true
	case opShra:
		return uint64(int64(a) >> b), true
	case opDiv:
		if b != 0 {
			return uint64(int64(a) / int64(b)), true
		}
	case opMod:
		if b != 0 {
			return a % b, true
		}
	case opEq, opNe, opGe, opGt, opLe, opLt:
		if holds(op, int64(a), int64(b)) {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

func holds(comparison byte, a, b int64) bool {
	switch comparison {
	case opEq:
		return a == b
	case opNe:
		return a != b
	case opGe:
		return a >= b
	case opGt:
		return a > b
	case opLe:
		return a <= b
	}
	return a < b
}
