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
	"perch/scheduler/internal/broadcast"
	"perch/scheduler/internal/command"
)

// Without SSH, only a job itself can start processes on its nodes. A relay is a loop in
// the job that runs the orders which its owner leaves in a spool: a private directory in
// the home directory that the nodes share.

// spoolRoot holds the spools. It is relative to the home directory.
const spoolRoot = ".cache/perch/pbs"

// relayScript ends when its spool is removed, or with the job.
const relayScript = `export ` + broadcast.Mark + `
umask 077
spool=$HOME/` + spoolRoot + `/$PBS_JOBID
mkdir -p "$spool" || exit
trap 'rm -rf "$spool"' EXIT
trap exit HUP INT TERM
while [ -d "$spool" ]; do
	for order in "$spool"/*/order; do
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
	return syscall.Exec("/bin/sh", []string{"sh", "-c", relayScript}, append(os.Environ(), broadcast.Mark))
}

func spoolOf(job string) (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, spoolRoot, job), err
}

func hasRelay(job string) bool {
	spool, err := spoolOf(job)
	if err == nil {
		_, err = os.Stat(spool)
	}
	return err == nil
}

// newSpool makes a spool inside that of a job's relay or, if job is empty, in spoolRoot.
func newSpool(job string) (string, error) {
	parent, err := spoolOf(job)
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
	spool, err := newSpool(job.ID)
	if err != nil {
		return err
	}
	defer os.RemoveAll(spool)
	files := map[string]string{"in": string(b.Stdin), "draft": fmt.Sprintf(orderScript, plain.Shell(os.Getenv("PATH")))}
	for i, node := range job.Nodes {
		files[fmt.Sprint(i, ".sh")] = fmt.Sprintf("exec 2>/dev/null\ncd %s && exec <in >%d.out 2>>%[2]d.err && cd / && exec %s\n",
			plain.Shell(spool), i, plain.Shell(onNode(job.ID, node, b)...))
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(spool, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	if err := os.Rename(spool+"/draft", spool+"/order"); err != nil {
		return err
	}
	err = s.collect(ctx, spool, job.Nodes, b.Line)
	if _, untaken := os.Stat(spool + "/order"); err != nil && untaken == nil {
		return fmt.Errorf("the job's relay is not running; remove %s to use SSH: %w", filepath.Dir(spool), ctx.Err())
	}
	return err
}

// collect delivers each node's lines until all have a status, or ctx ends.
func (s *Server) collect(ctx context.Context, spool string, nodes []string, deliver func([]byte)) error {
	failures := make([]string, len(nodes))
	lines := make([]broadcast.Lines, len(nodes))
	awaited := map[int]*follower{}
	for i := range nodes {
		lines[i].Line, failures[i] = deliver, "no answer"
		awaited[i] = &follower{path: fmt.Sprintf("%s/%d.out", spool, i), to: &lines[i]}
	}
	for len(awaited) > 0 && command.Pause(ctx, s.poll) == nil {
		for i, out := range awaited {
			status, done := readStatus(fmt.Sprintf("%s/%d.status", spool, i))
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
				_ = (&follower{path: fmt.Sprintf("%s/%d.err", spool, i), to: &stderr}).copyNew() // the status alone explains the failure
				failures[i] = command.Result{Name: "the command", Stderr: stderr.String(), Status: status}.Message()
			}
		}
	}
	if len(awaited) > 0 {
		return errors.Join(broadcast.Summarise(nodes, failures), ctx.Err())
	}
	return broadcast.Summarise(nodes, failures)
}

// follower copies a file as it grows.
type follower struct {
	path   string
	to     io.Writer
	offset int64
}

// copyNew reopens the file each time, since NFS checks for new data only on open.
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
