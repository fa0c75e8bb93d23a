package capture

import (
	"golang.org/x/sys/unix"

	"perch/inspect/internal/machine"
)

const hostArch = machine.ARM64

var systemCallArguments = [...]machine.Reg{0, 1, 2, 3, 4, 5}

func setRegisters(to *machine.Registers, r *unix.PtraceRegs) {
	for reg, value := range r.Regs {
		to.Set(machine.Reg(reg), value)
	}
	to.Set(machine.ArmSP, r.Sp)
	to.Set(machine.ArmPC, r.Pc)
}

// resumeSystemCall can do nothing here: EINTR has overwritten the call's first
// argument, and ptrace does not give it back. The thread sees what it would
// after SIGSTOP and SIGCONT.
func resumeSystemCall(int, unix.PtraceRegs) {}
