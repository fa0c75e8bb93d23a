package doctor

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"perch/scheduler"
)

// ProbeArguments make perch call Probe. Any further arguments are passed to it.
var ProbeArguments = []string{"doctor", "probe"}

// yamaLocked is the ptrace_scope that only a reboot undoes.
const yamaLocked = 3

// answer is one node's line. It has only Node if the probe did not run.
type answer struct {
	Node    string    `json:"node"`
	Time    time.Time `json:"time"`
	Digest  string    `json:"digest"`
	Tmux    bool      `json:"tmux"`
	Yama    int       `json:"yama"`
	Refusal string    `json:"refusal"` // why attaching failed
}

func (a answer) ran() bool { return a.Digest != "" }

// Probe is the doctor's work on one node. Given a PID, it only attaches to that
// process, and detaches by exiting.
func Probe(ctx context.Context, session scheduler.Locator, args []string, out io.Writer) error {
	if len(args) > 0 {
		pid, err := strconv.Atoi(args[0])
		if err != nil {
			return err
		}
		return unix.PtraceSeize(pid)
	}
	node, _, err := session.NodeProcesses(ctx, "")
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	a := answer{Node: node}
	if a.Digest, err = digestOf(program); err != nil {
		return err
	}
	_, err = exec.LookPath("tmux")
	a.Tmux = err == nil
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // a kernel need not have Yama
	a.Yama, _ = strconv.Atoi(strings.TrimSpace(string(scope)))
	if a.Refusal, err = tryAttaching(ctx, program); err != nil {
		return err
	}
	a.Time = time.Now()
	return json.NewEncoder(out).Encode(a)
}

// tryAttaching has one child attach to another, as an agent does to a rank:
// some kernels allow only a process's ancestors.
func tryAttaching(ctx context.Context, program string) (refusal string, err error) {
	subject := exec.CommandContext(ctx, "sleep", "60")
	if err := subject.Start(); err != nil {
		return "", err
	}
	defer func() { _, _ = subject.Process.Kill(), subject.Wait() }()
	said, err := exec.CommandContext(ctx, program, append(ProbeArguments, strconv.Itoa(subject.Process.Pid))...).CombinedOutput()
	if err != nil {
		return fmt.Sprintf("%.200s (%v)", strings.TrimSpace(strings.TrimPrefix(string(said), "perch: ")), err), nil
	}
	return "", nil
}

func digestOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
