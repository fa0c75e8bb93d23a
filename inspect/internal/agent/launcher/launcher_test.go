package launcher

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestAWarningReachesTheJobAndItsSignalGivesTheStatus(t *testing.T) {
	cmd := exec.Command("sh", "-c", "kill -USR1 $PPID; exec sleep 60")
	ended, err := Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	<-ended
	if got, want := ExitStatus(cmd.ProcessState), 128+int(syscall.SIGUSR1); got != want {
		t.Errorf("the status is %d, and not %d", got, want)
	}
}
