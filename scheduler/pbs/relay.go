package pbs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"perch/internal/text/plain"
	"perch/scheduler"
	"perch/scheduler/internal/agent"
	"perch/scheduler/internal/command"
)

// Without SSH, only a job itself can start anything on its nodes. A relay is a
// loop in the job that runs the orders which its owner leaves in a box: a
// private directory in the home that the nodes share.

// boxes is where they all are, beneath the home directory.
const boxes = ".cache/perch/pbs"

// relayScript ends when its box is removed, or with the job.
const relayScript = `export ` + agent.Mark + `
umask 077
box=$HOME/` + boxes + `/$PBS_JOBID
mkdir -p "$box" || exit
trap 'rm -rf "$box"' EXIT
trap exit HUP INT TERM
while [ -d "$box" ]; do
	for order in "$box"/*/order; do
		if [ -e "$order" ] && mv "$order" "$order.taken"; then
			/bin/sh "$order.taken" &
		fi
	done
	sleep 0.2
done
`

// Relay turns this process, which a job's script must have started, into that
// job's relay. It returns only if it cannot.
func Relay() error {
	if os.Getenv("PBS_JOBCOOKIE") == "" {
		return errors.New("a relay is part of a PBS job: put \"perch pbs relay &\" in the job's script")
	}
	return syscall.Exec("/bin/sh", []string{"sh", "-c", relayScript}, append(os.Environ(), agent.Mark))
}

func boxOf(job string) (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, boxes, job), err
}

func relayed(job string) bool {
	box, err := boxOf(job)
	if err == nil {
		_, err = os.Stat(box)
	}
	return err == nil
}

// newBox makes a box inside that of a job's relay or, if job is empty, beside them.
func newBox(job string) (string, error) {
	parent, err := boxOf(job)
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("on PBS, a job's streams pass through the home directory: %w", err)
	}
	return os.MkdirTemp(parent, "box")
}

// orderScript runs N.sh on the job's Nth host. pbs_tmrsh knows hosts only as
// the node file spells them, and sends any output to the job's own.
const orderScript = `cd "$(dirname "$0")" || exit
n=0
for host in $(awk '!seen[$0]++' "$PBS_NODEFILE"); do
	{ PATH=%s:$PATH pbs_tmrsh "$host" /bin/sh "$PWD/$n.sh" 2>>$n.err; echo $? >$n.status; } >/dev/null 2>&1 &
	n=$((n + 1))
done
wait
`

// throughRelay runs a Broadcast through the job's relay.
func (s *Server) throughRelay(ctx context.Context, job scheduler.JobRecord, b scheduler.Broadcast) error {
	box, err := newBox(job.ID)
	if err != nil {
		return err
	}
	defer os.RemoveAll(box)
	files := map[string]string{"in": string(b.Stdin), "draft": fmt.Sprintf(orderScript, plain.Shell(os.Getenv("PATH")))}
	for i, node := range job.Nodes {
		files[fmt.Sprint(i, ".sh")] = fmt.Sprintf("exec 2>/dev/null\ncd %s && exec <in >%d.out 2>>%[2]d.err && cd / && exec %s\n",
			plain.Shell(box), i, plain.Shell(onNode(job.ID, node, b)...))
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(box, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	if err := os.Rename(box+"/draft", box+"/order"); err != nil {
		return err
	}
	err = s.collect(ctx, box, job.Nodes, b.Line)
	if _, untaken := os.Stat(box + "/order"); err != nil && untaken == nil {
		return fmt.Errorf("the job's relay is not running; remove %s to use SSH: %w", filepath.Dir(box), ctx.Err())
	}
	return err
}

// collect delivers each node's lines until all have a status, or ctx ends.
func (s *Server) collect(ctx context.Context, box string, nodes []string, deliver func([]byte)) error {
	failures := make([]string, len(nodes))
	lines := make([]agent.Lines, len(nodes))
	awaited := map[int]*follower{}
	for i := range nodes {
		lines[i].Line, failures[i] = deliver, "no answer"
		awaited[i] = &follower{path: fmt.Sprintf("%s/%d.out", box, i), to: &lines[i]}
	}
	for len(awaited) > 0 && command.Pause(ctx, s.poll) == nil {
		for i, out := range awaited {
			status, done := readStatus(fmt.Sprintf("%s/%d.status", box, i))
			if err := out.copyNew(); err != nil {
				return err
			}
			if !done {
				continue
			}
			lines[i].Flush()
			delete(awaited, i)
			if failures[i] = ""; status != 0 {
				var stderr command.Head
				_ = (&follower{path: fmt.Sprintf("%s/%d.err", box, i), to: &stderr}).copyNew() // the status is reason enough
				failures[i] = command.Result{Name: "the command", Stderr: stderr.String(), Status: status}.Complaint()
			}
		}
	}
	if len(awaited) > 0 {
		return errors.Join(agent.Summarise(nodes, failures), ctx.Err())
	}
	return agent.Summarise(nodes, failures)
}

// follower copies a file as it grows.
type follower struct {
	path   string
	to     io.Writer
	offset int64
}

// copyNew opens the file afresh, which is what makes NFS look for more.
func (f *follower) copyNew() error {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(f.offset, io.SeekStart); err != nil {
		return err
	}
	n, err := io.Copy(cmp.Or(f.to, io.Discard), file)
	f.offset += n
	return err
}

// readStatus reads an exit status that a job has written whole.
func readStatus(path string) (status int, done bool) {
	// Opening the directory makes NFS forget that the file was missing.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		dir.Close()
	}
	text, _ := os.ReadFile(path)
	number, whole := strings.CutSuffix(string(text), "\n")
	status, err := strconv.Atoi(number)
	return status, whole && err == nil
}
