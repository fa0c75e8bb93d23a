package proctree

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestGrandchildrenAreFoundAndZombiesAreNotLive(t *testing.T) {
	shell, zombie := exec.Command("sh", "-c", "sleep 60 & echo $!; wait"), exec.Command("true")
	output, err := shell.StdoutPipe()
	check(t, err)
	check(t, shell.Start())
	defer func() { _ = shell.Wait() }()
	var grandchild int
	_, err = fmt.Fscan(output, &grandchild)
	check(t, err)
	defer func() { check(t, syscall.Kill(grandchild, syscall.SIGKILL)) }()
	check(t, zombie.Start())
	defer func() { check(t, zombie.Wait()) }()
	check(t, unix.Waitid(unix.P_PID, zombie.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))

	if got, want := Live(os.Getpid()), []int{shell.Process.Pid, grandchild}; !slices.Equal(got, want) {
		t.Errorf("live: %v, want %v", got, want)
	}
	if got := Descendants(os.Getpid()); len(got) != 3 {
		t.Errorf("%d descendants, want the zombie too", len(got))
	}
	if parent, none := Parent(grandchild), Parent(-1); parent != shell.Process.Pid || none != 0 {
		t.Errorf("parents: %d and %d", parent, none)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
