package dwarfexpr

import (
	"strings"
	"testing"

	"perch/inspect/internal/binary/cpu"
)

func someFrame() *Frame {
	regs := new(cpu.Registers)
	regs.Set(cpu.RSP, 0x100)
	regs.Set(cpu.RIP, 0x102c)
	return &Frame{Regs: regs, Memory: strings.NewReader("\x2a\x01\x00\x00\x00\x00\x00\x00"), Bias: 0x1000, Base: 0x50}
}

// pltRule is the frame address that the linker gives to all PLT stubs.
var pltRule = []byte{opBreg0 + 7, 8, opBreg0 + 16, 0, opLit0 + 15, opAnd, opLit0 + 11, opGe, opLit0 + 3, opShl, opPlus}

func TestExpressionsGiveWhatTheStandardSays(t *testing.T) {
	for name, c := range map[string]struct {
		program []byte
		want    Result
	}{
		"PLT stub":        {pltRule, Result{Address, 0x110}},
		"local":           {[]byte{opFbreg, 0x78}, Result{Address, 0x48}},
		"global":          {[]byte{opAddr, 8, 0, 0, 0, 0, 0, 0, 0}, Result{Address, 0x1008}},
		"register":        {[]byte{opReg0 + 3}, Result{Register, 3}},
		"narrow load":     {[]byte{opLit0, opDerefSize, 1, opStackValue}, Result{Value, 42}},
		"signed division": {[]byte{opConst1u + 1, 0xf8, opLit0 + 2, opDiv, opAbs}, Result{Address, 4}},
		"swap":            {[]byte{opLit0 + 1, opLit0 + 5, opSwap, opMinus}, Result{Address, 4}},
		"rotation":        {[]byte{opLit0 + 9, opLit0 + 5, opLit0 + 1, opRot, opMinus, opShl}, Result{Address, 16}},
		"branch":          {[]byte{opLit0 + 7, opLit0 + 1, opBra, 1, 0, opNeg}, Result{Address, 7}},
	} {
		if got, ok := someFrame().Evaluate(c.program); !ok || got != c.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, ok, c.want)
		}
	}
}

func TestWhatCannotBeKnownFails(t *testing.T) {
	const opPiece = 0x93
	for name, program := range map[string][]byte{
		"empty":            nil,
		"unknown register": {opBreg0 + 3, 0},
		"unmapped memory":  {opLit0 + 9, opDeref},
		"division by zero": {opLit0 + 1, opLit0, opDiv},
		"endless loop":     {opLit0, opSkip, 0xfd, 0xff},
		"cut short":        {opAddr, 1},
		"in pieces":        {opReg0, opPiece, 4, opReg0 + 1, opPiece, 4},
		"no caller":        {opEntryValue, 1, opReg0 + 5, opStackValue},
	} {
		if got, ok := someFrame().Evaluate(program); ok {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func FuzzEvaluate(f *testing.F) {
	f.Add(pltRule)
	f.Add([]byte{opLit0, opDup, opSkip, 0xfc, 0xff})
	f.Fuzz(func(t *testing.T, program []byte) {
		first, ok := someFrame().Evaluate(program)
		if second, _ := someFrame().Evaluate(program); ok && first != second {
			t.Errorf("%+v, then %+v", first, second)
		}
	})
}
