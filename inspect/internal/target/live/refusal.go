package live

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"perch/inspect/internal/target"
)

// permissions are the facts by which the kernel allows or refuses ptrace.
type permissions struct {
	self       int    // Perch's user id
	owner      int    // the process's user id
	tracer     int    // who traces it already, or 0
	tracerName string // that tracer's command
	undumpable bool
	yama       string // kernel.yama.ptrace_scope; empty without Yama
}

// refusal explains why the kernel will not let Perch into a process.
func refusal(pid int) error {
	status := readStatus(pid)
	if status == "" && !Dead(pid) {
		return errors.New("/proc does not show the process, as with its hidepid option: run a plain, readable copy of the program")
	}
	if status.ended() {
		return target.ErrGone
	}
	c := permissions{self: os.Geteuid(), tracer: status.tracer()}
	c.owner, _ = strconv.Atoi(status.field("Uid"))
	c.tracerName = threadName(c.tracer)
	// The entries of a process that cannot be dumped belong to root.
	if info, err := os.Stat("/proc/" + strconv.Itoa(pid) + "/mem"); err == nil {
		c.undumpable = int(info.Sys().(*syscall.Stat_t).Uid) != c.owner
	}
	scope, _ := readProc("/proc/sys/kernel/yama/ptrace_scope")
	c.yama = strings.TrimSpace(scope)
	return c.explain()
}

func (c permissions) explain() error {
	const yamaRemedy = "ask an admin to run \"sysctl kernel.yama.ptrace_scope=0\" on the compute nodes"
	switch {
	case c.tracer != 0:
		return fmt.Errorf("a debugger (%s) is attached, and Linux allows only one: detach it first", c.tracerName)
	case c.yama == "3":
		return errors.New("the kernel forbids all attaching (Yama, ptrace_scope 3): an admin must lower kernel.yama.ptrace_scope in /etc/sysctl.d and reboot the node")
	case c.self != 0 && c.self != c.owner:
		return fmt.Errorf("the process belongs to user id %d: run Perch as that user", c.owner)
	case c.self != 0 && c.undumpable:
		return errors.New("the process is not dumpable (it is set-id, has file capabilities, is not readable, or called prctl): run a plain, readable copy of the program")
	case c.yama == "2":
		return errors.New("the kernel lets only admins attach (Yama, ptrace_scope 2): " + yamaRemedy)
	case c.yama == "1":
		return errors.New("the kernel lets only a process's ancestors attach (Yama, ptrace_scope 1): " + yamaRemedy +
			", or have the program call prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY)")
	}
	return errors.New("the kernel refuses ptrace: in a container, allow it (--cap-add SYS_PTRACE); otherwise ask an admin about seccomp, AppArmor or SELinux (deny_ptrace)")
}

func threadName(tid int) string {
	name, _ := readProc("/proc/" + strconv.Itoa(tid) + "/comm")
	return strings.TrimSuffix(name, "\n")
}
