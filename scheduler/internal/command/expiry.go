package command

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A paused server cannot kill a command that has become late. So a command with an expiry
// is started through this program, which sets an interval timer and then execs the
// command. The timer survives exec, and its signal is fatal.

// expiring is the first argument of such a command line. The expiry, the command's path and its
// arguments follow.
const expiring = "perch-expiring"

func expireAt(cmd *exec.Cmd, at time.Time) {
	cmd.Args = append([]string{expiring, strconv.FormatInt(at.UnixNano(), 10), cmd.Path}, cmd.Args...)
	cmd.Path = "/proc/self/exe"
}

func commandName(cmd *exec.Cmd) string {
	if cmd.Args[0] == expiring {
		return cmd.Args[3]
	}
	return cmd.Args[0]
}

func init() {
	if len(os.Args) > 3 && os.Args[0] == expiring {
		fmt.Fprintf(os.Stderr, "%s was not started: %v\n", os.Args[3], execUntil(os.Args[1], os.Args[2], os.Args[3:]))
		// An exit status could be taken for the batch system's answer.
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
}

// execUntil returns only if it fails.
func execUntil(moment, path string, argv []string) error {
	nanoseconds, err := strconv.ParseInt(moment, 10, 64)
	if err != nil {
		return err
	}
	left := time.Until(time.Unix(0, nanoseconds))
	// Go ignores SIGALRM, so the timer repeats in case it fires before the exec.
	alarm := unix.MakeItimerval(time.Millisecond, max(left, time.Millisecond))
	if _, err := unix.Setitimer(unix.ItimerReal, alarm); err != nil {
		return err
	}
	if time.Now().UnixNano() >= nanoseconds {
		return os.ErrDeadlineExceeded
	}
	return syscall.Exec(path, argv, os.Environ())
}
