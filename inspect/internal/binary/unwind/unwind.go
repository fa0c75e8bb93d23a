// Package unwind turns a thread's registers and memory into its chain of calls.
// Whatever is damaged or missing makes the chain shorter.
package unwind

import (
	"io"

	"perch/inspect/internal/binary/cfi"
	"perch/inspect/internal/binary/cpu"
	"perch/inspect/internal/binary/dwarfexpr"
	"perch/inspect/internal/binary/symbols"
)

// MaxFrames is where a runaway recursion is cut.
const MaxFrames = 1024

// Frame is one active call of a real function; inlined ones have no Frame.
type Frame struct {
	// PC is the next instruction: a return address, unless Interrupted.
	PC uint64
	// CFA is the stack pointer before the call that made the frame, or 0 if
	// that is unknown.
	CFA uint64
	// Regs holds what is known at PC: everything if Interrupted, else the
	// stack pointer and the callee-saved registers that could be recovered.
	Regs cpu.Registers
	// Image is the module that holds PC. Its Module is nil if none does.
	Image symbols.Image
	// Interrupted marks the innermost frame, and one that a signal broke into.
	Interrupted bool
	// Signal marks the trampoline between a handler and what it interrupted.
	Signal bool
}

// Site returns the module's address of the instruction in progress, which is
// the one to ask Image about: a return address may belong to the next line,
// or even to the next function.
func (f *Frame) Site() uint64 {
	if f.Interrupted {
		return f.PC - f.Image.Bias
	}
	return f.PC - f.Image.Bias - 1
}

// Stack returns the frames of a thread, innermost first, and whether they
// reach the thread's start.
func Stack(space *symbols.Space, memory io.ReaderAt, regs cpu.Registers) (frames []Frame, complete bool) {
	if _, known := regs.Get(regs.Arch.PC()); !known {
		return nil, false
	}
	const usualDepth = 16
	frames = make([]Frame, 0, usualDepth)
	w := walker{space: space, memory: memory}
	for interrupted := true; len(frames) < MaxFrames; {
		frames = append(frames, Frame{PC: regs.PC(), Regs: regs, Interrupted: interrupted})
		frame := &frames[len(frames)-1]
		frame.Image, _ = space.At(frame.Site())
		var result outcome
		if regs, result = w.step(frame); result != foundCaller {
			return frames, result == outermost
		}
		if !w.plausible(frame, &regs) {
			break
		}
		interrupted = frame.Signal
	}
	return frames, false
}

type outcome int

const (
	lost outcome = iota
	foundCaller
	outermost
)

type walker struct {
	space  *symbols.Space
	memory io.ReaderAt
	// guessed is set if the previous frame had no rules.
	guessed bool
}

// plausible rejects a caller that is not code or lies deeper in the stack.
func (w *walker) plausible(frame *Frame, caller *cpu.Registers) bool {
	if frame.Signal {
		// The handler may have a stack of its own, and the signal may have come from a
		// jump to a bad address.
		return true
	}
	moved := caller.SP() > frame.Regs.SP() || caller.SP() == frame.Regs.SP() && frame.Interrupted
	// A call can end a mapping, and a signal's trampoline can begin one.
	return moved && (w.space.Executable(caller.PC()-1) || w.space.Executable(caller.PC()))
}

// step sets the frame's CFA and returns its caller's registers.
func (w *walker) step(frame *Frame) (cpu.Registers, outcome) {
	var row *cfi.Row
	if frame.Image.Module != nil {
		row = frame.Image.Row(frame.Site())
	}
	// Arm64's trampoline has no rules, or ones that recover too little.
	if row == nil || row.Signal {
		if caller, ok := w.leaveSignal(frame); ok {
			return caller, foundCaller
		}
	}
	if row != nil && w.guessed {
		correctStackPointer(frame, row)
	}
	if w.guessed = row == nil; w.guessed {
		row = w.guessRow(frame)
	}
	if _, known := frame.Regs.Get(row.CFA.Reg); !known && row.CFA.Reg == frame.Regs.Arch.FP() {
		w.findFramePointer(frame, row)
	}
	return w.apply(row, frame)
}

func (w *walker) apply(row *cfi.Row, frame *Frame) (cpu.Registers, outcome) {
	arch := frame.Regs.Arch
	caller := cpu.Registers{Arch: arch}
	frame.Signal = row.Signal
	cfa, known := w.frameAddress(row.CFA, frame)
	if known {
		frame.CFA = cfa
	}
	if row.Regs[row.ReturnAddress].How == cfi.Undefined {
		return caller, outermost
	}
	if !known {
		return caller, lost
	}
	caller.Set(arch.SP(), cfa)
	for _, reg := range arch.CalleeSaved() {
		if value, ok := frame.Regs.Get(reg); ok && row.Regs[reg].How == cfi.Unspecified {
			caller.Set(reg, value)
		}
	}
	for reg := range cpu.Reg(cpu.RegCount) {
		if value, ok := w.restore(&row.Regs[reg], reg, frame); ok {
			caller.Set(reg, value)
		}
	}
	pc, known := caller.Get(row.ReturnAddress)
	if arch == cpu.ARM64 {
		if row.Regs[row.ReturnAddress].How == cfi.Unspecified && frame.Interrupted {
			pc, known = frame.Regs.Get(row.ReturnAddress) // not saved yet, or a leaf
		}
		pc &= arm64AddressMask
	}
	if !known {
		return caller, lost
	}
	caller.Set(arch.PC(), pc)
	return caller, foundCaller
}

// arm64AddressMask strips the signature that pointer authentication puts in
// the top bits of a return address.
const arm64AddressMask = 1<<48 - 1

func (w *walker) frameAddress(rule cfi.Rule, frame *Frame) (uint64, bool) {
	switch rule.How {
	case cfi.InRegister:
		base, known := frame.Regs.Get(rule.Reg)
		return base + uint64(rule.Offset), known
	case cfi.IsExpression:
		return w.evaluate(rule.Expression, frame)
	}
	return 0, false
}

func (w *walker) restore(rule *cfi.Rule, reg cpu.Reg, frame *Frame) (uint64, bool) {
	switch rule.How {
	case cfi.Unchanged:
		return frame.Regs.Get(reg)
	case cfi.InRegister:
		return frame.Regs.Get(rule.Reg)
	case cfi.IsOffset:
		return frame.CFA + uint64(rule.Offset), true
	case cfi.AtOffset:
		return cpu.Word(w.memory, frame.CFA+uint64(rule.Offset))
	case cfi.IsExpression:
		return w.evaluate(rule.Expression, frame, frame.CFA)
	case cfi.AtExpression:
		if address, ok := w.evaluate(rule.Expression, frame, frame.CFA); ok {
			return cpu.Word(w.memory, address)
		}
	}
	return 0, false
}

func (w *walker) evaluate(program []byte, frame *Frame, initial ...uint64) (uint64, bool) {
	context := dwarfexpr.Frame{Regs: &frame.Regs, Memory: w.memory, Bias: frame.Image.Bias}
	result, ok := context.Evaluate(program, initial...)
	return result.Number, ok && result.Kind != dwarfexpr.Register
}
