// Package cpu describes the processors whose stacks Perch reads. Both are
// 64-bit and little-endian, and registers go by their DWARF numbers.
package cpu

import (
	"encoding/binary"
	"io"
	"math"
)

// Arch is a processor family.
type Arch uint8

// The supported families.
const (
	AMD64 Arch = iota
	ARM64
)

// Reg is a register's DWARF number.
type Reg uint64

// The registers of x86-64.
const (
	RAX Reg = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	RBP
	RSP
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	RIP
)

// The registers of Arm64 that have a role; xN is Reg(N).
const (
	X29   Reg = 29 // frame pointer
	X30   Reg = 30 // link register
	ArmSP Reg = 31
	ArmPC Reg = 32
)

// RegCount bounds the numbers of the registers that are tracked.
const RegCount = 33

// WordSize is the size of a register and of an address.
const WordSize = 8

var roles = [...]struct {
	pc, sp, fp  Reg
	calleeSaved []Reg
}{
	AMD64: {RIP, RSP, RBP, []Reg{RBX, RBP, R12, R13, R14, R15}},
	ARM64: {ArmPC, ArmSP, X29, []Reg{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, X29}},
}

// PC returns the program counter's number.
func (a Arch) PC() Reg { return roles[a].pc }

// SP returns the stack pointer's number.
func (a Arch) SP() Reg { return roles[a].sp }

// FP returns the frame pointer's number.
func (a Arch) FP() Reg { return roles[a].fp }

// CalleeSaved lists the registers that a call leaves as it found them.
func (a Arch) CalleeSaved() []Reg { return roles[a].calleeSaved }

// Registers holds the general registers whose values are known.
type Registers struct {
	Arch   Arch
	known  uint64
	values [RegCount]uint64
}

// Get returns a register's value, if it is known.
func (r *Registers) Get(reg Reg) (value uint64, known bool) {
	if reg >= RegCount || r.known&(1<<reg) == 0 {
		return 0, false
	}
	return r.values[reg], true
}

// Set records a register's value. Registers that are not tracked are ignored.
func (r *Registers) Set(reg Reg, value uint64) {
	if reg < RegCount {
		r.known |= 1 << reg
		r.values[reg] = value
	}
}

// PC returns the program counter, or 0 if it is unknown.
func (r *Registers) PC() uint64 { return r.values[r.Arch.PC()] }

// SP returns the stack pointer, or 0 if it is unknown.
func (r *Registers) SP() uint64 { return r.values[r.Arch.SP()] }

// Read fills p from an address of a process's memory.
func Read(memory io.ReaderAt, p []byte, address uint64) bool {
	if address > math.MaxInt64-uint64(len(p)) {
		return false
	}
	n, _ := memory.ReadAt(p, int64(address))
	return n == len(p)
}

// Word reads the 64-bit word at an address of a process's memory.
func Word(memory io.ReaderAt, address uint64) (uint64, bool) {
	var word [WordSize]byte
	ok := Read(memory, word[:], address)
	return binary.LittleEndian.Uint64(word[:]), ok
}
