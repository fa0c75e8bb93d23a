package cfi

import (
	"testing"

	"perch/inspect/internal/binary/decode"
)

// The opcodes that mark a signed return address take no operand, so the
// instruction after them must keep its meaning.
func TestSigningTheReturnAddressOnArm64ChangesNoRule(t *testing.T) {
	const link, sp = 30, 31
	for _, signs := range []byte{0x2d, 0x2c} {
		f := function{
			common: common{codeAlign: 4, dataAlign: -8, returnAddress: link, prelude: decode.Over([]byte{opDefCFA, sp, 0})},
			start:  0x1000, end: 0x1100,
			program: decode.Over([]byte{opAdvance | 1, signs, opAdvance | 1, opDefCFAOffset, 32, opOffset | link, 3}),
		}
		row := f.rowAt(0x1008)
		if row == nil || row.CFA.Reg != sp || row.CFA.Offset != 32 || row.Regs[link].How != AtOffset || row.Regs[link].Offset != -24 {
			t.Errorf("after %#x the row is %+v", signs, row)
		}
	}
}
