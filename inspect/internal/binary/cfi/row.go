package cfi

import (
	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/decode"
)

// How is the way in which a Rule finds a value.
type How uint8

// The values of How. The CFA's own rule is InRegister, plus Offset, or IsExpression.
const (
	Unspecified  How = iota // unchanged if the callee must save it, else lost
	Undefined               // lost; for the return address, there is no caller
	Unchanged               // still in the same register
	AtOffset                // in memory at CFA + Offset
	IsOffset                // equal to CFA + Offset
	InRegister              // in Reg
	AtExpression            // in memory where Expression says
	IsExpression            // equal to Expression's result
)

// Rule finds the value that one register had in the caller.
type Rule struct {
	How        How
	Reg        cpu.Reg
	Offset     int64
	Expression []byte
}

// Row is the rules at one instruction.
type Row struct {
	// Start and End bound the function, even if it has no symbol.
	Start, End uint64
	// CFA finds the canonical frame address: the stack pointer before the call.
	CFA           Rule
	Regs          [cpu.RegCount]Rule
	ReturnAddress cpu.Reg
	// Signal marks the trampoline that a signal handler returns to.
	Signal bool
}

// Instructions. The first three keep an operand in their low six bits.
const (
	opAdvance = 0x40
	opOffset  = 0x80
	opRestore = 0xc0
	opMask    = 0xc0

	opNop              = 0x00
	opSetLoc           = 0x01
	opAdvance1         = 0x02
	opAdvance2         = 0x03
	opAdvance4         = 0x04
	opOffsetExtended   = 0x05
	opRestoreExtended  = 0x06
	opUndefined        = 0x07
	opSameValue        = 0x08
	opRegister         = 0x09
	opRememberState    = 0x0a
	opRestoreState     = 0x0b
	opDefCFA           = 0x0c
	opDefCFARegister   = 0x0d
	opDefCFAOffset     = 0x0e
	opDefCFAExpression = 0x0f
	opExpression       = 0x10
	opOffsetSigned     = 0x11
	opDefCFASigned     = 0x12
	opDefCFAOffsetSign = 0x13
	opValOffset        = 0x14
	opValOffsetSigned  = 0x15
	opValExpression    = 0x16
	opNegateRAWithPC   = 0x2c // Arm64: the return address is now signed, or no longer
	opNegateRAState    = 0x2d
	opArgsSize         = 0x2e
)

// maxRemembered bounds the stack of saved rows. Compilers nest one deep.
const maxRemembered = 16

type interpreter struct {
	*function
	code       decode.Cursor
	location   uint64
	row        Row
	initial    Row
	remembered []Row
}

func (f *function) rowAt(address uint64) *Row {
	in := interpreter{function: f, location: f.start}
	in.row = Row{Start: f.start, End: f.end, ReturnAddress: f.returnAddress, Signal: f.signal}
	if !in.run(f.prelude, address) {
		return nil
	}
	in.initial = in.row
	if !in.run(f.program, address) {
		return nil
	}
	row := in.row
	return &row
}

func (in *interpreter) run(code decode.Cursor, until uint64) bool {
	for in.code = code; in.code.More() && in.location <= until; {
		op := in.code.Byte()
		switch operand := uint64(op &^ opMask); op & opMask {
		case opAdvance:
			in.location += operand * in.codeAlign
		case opOffset:
			in.set(operand, Rule{How: AtOffset, Offset: in.unsignedOffset()})
		case opRestore:
			in.restore(operand)
		default:
			if !in.control(op) && !in.defineCFA(op) {
				in.defineRegister(op, in.code.ULEB())
			}
		}
	}
	return in.code.OK()
}

func (in *interpreter) unsignedOffset() int64 { return int64(in.code.ULEB()) * in.dataAlign }
func (in *interpreter) signedOffset() int64   { return in.code.SLEB() * in.dataAlign }
func (in *interpreter) block() []byte         { return in.code.Bytes(in.code.ULEB()) }

// set ignores the registers that are not tracked, such as vector registers.
func (in *interpreter) set(reg uint64, rule Rule) {
	if reg < cpu.RegCount {
		in.row.Regs[reg] = rule
	}
}

func (in *interpreter) restore(reg uint64) {
	if reg < cpu.RegCount {
		in.row.Regs[reg] = in.initial.Regs[reg]
	}
}

func (in *interpreter) control(op byte) bool {
	switch op {
	case opNop, opNegateRAState, opNegateRAWithPC: // the unwinder strips every signature
	case opArgsSize:
		in.code.ULEB()
	case opSetLoc:
		in.location = readPointer(&in.code, in.encoding)
	case opAdvance1, opAdvance2, opAdvance4:
		in.location += in.code.Uint(1<<(op-opAdvance1)) * in.codeAlign
	case opRememberState:
		if len(in.remembered) == maxRemembered {
			in.code.Fail()
		}
		in.remembered = append(in.remembered, in.row)
	case opRestoreState:
		last := len(in.remembered) - 1
		if last < 0 {
			in.code.Fail()
			break
		}
		in.row, in.remembered = in.remembered[last], in.remembered[:last]
	default:
		return false
	}
	return true
}

func (in *interpreter) defineCFA(op byte) bool {
	cfa := &in.row.CFA
	switch op {
	case opDefCFA:
		*cfa = Rule{How: InRegister, Reg: cpu.Reg(in.code.ULEB()), Offset: int64(in.code.ULEB())}
	case opDefCFASigned:
		*cfa = Rule{How: InRegister, Reg: cpu.Reg(in.code.ULEB()), Offset: in.signedOffset()}
	case opDefCFARegister:
		cfa.How, cfa.Reg = InRegister, cpu.Reg(in.code.ULEB())
	case opDefCFAOffset:
		cfa.Offset = int64(in.code.ULEB())
	case opDefCFAOffsetSign:
		cfa.Offset = in.signedOffset()
	case opDefCFAExpression:
		cfa.How, cfa.Expression = IsExpression, in.block()
	default:
		return false
	}
	return true
}

func (in *interpreter) defineRegister(op byte, reg uint64) {
	switch op {
	case opRestoreExtended:
		in.restore(reg)
	case opUndefined:
		in.set(reg, Rule{How: Undefined})
	case opSameValue:
		in.set(reg, Rule{How: Unchanged})
	case opRegister:
		in.set(reg, Rule{How: InRegister, Reg: cpu.Reg(in.code.ULEB())})
	case opOffsetExtended:
		in.set(reg, Rule{How: AtOffset, Offset: in.unsignedOffset()})
	case opOffsetSigned:
		in.set(reg, Rule{How: AtOffset, Offset: in.signedOffset()})
	case opValOffset:
		in.set(reg, Rule{How: IsOffset, Offset: in.unsignedOffset()})
	case opValOffsetSigned:
		in.set(reg, Rule{How: IsOffset, Offset: in.signedOffset()})
	case opExpression:
		in.set(reg, Rule{How: AtExpression, Expression: in.block()})
	case opValExpression:
		in.set(reg, Rule{How: IsExpression, Expression: in.block()})
	default:
		in.code.Fail()
	}
}
