package pbs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"perch/internal/host/proctree"
	"perch/internal/text/plain"
	"perch/scheduler"
	"perch/scheduler/internal/broadcast"
	"perch/scheduler/internal/check"
	"perch/scheduler/internal/command"
)

const (
	// Variables that tell NodeProcesses its node and job, since PBS does not.
	nodeVariable = "PERCH_PBS_NODE"
	jobVariable  = "PERCH_PBS_JOB"
	// sshWidth is how many nodes are reached at once, within a login node's limits.
	sshWidth = 256
)

// Spread implements scheduler.Spreader. It uses the job's relay if there is one,
// and otherwise SSH, with pbs_attach making each command a part of the job.
func (s *Server) Spread(ctx context.Context, id string, b scheduler.Broadcast) error {
	ctx, cancel, err := broadcast.Begin(ctx, &b)
	if err != nil {
		return err
	}
	defer cancel()
	listed, err := s.job(ctx, id)
	for err == nil && starting(listed) {
		if err = command.Pause(ctx, s.poll); err == nil {
			listed, err = s.job(ctx, id)
		}
	}
	if err != nil {
		return err
	}
	job := readRecord(listed)
	if err := check.Spreadable(job, job.User == s.me()); err != nil {
		return err
	}
	if hasRelay(job.ID) {
		return s.throughRelay(ctx, job, b)
	}
	heard, deliver := false, b.Line
	b.Line = func(line []byte) {
		heard = true
		deliver(line)
	}
	err = broadcast.Each(ctx, b, job.Nodes, sshWidth, func(node string) *exec.Cmd {
		attached := slices.Concat([]string{"env"}, env(), []string{"pbs_attach", "-j", job.ID, "-s"}, onNode(job.ID, node, b))
		return command.New(ctx, env("SSH_AUTH_SOCK"), slices.Concat(s.ssh, []string{node, "cd / && exec " + plain.Shell(attached...)})...)
	})
	if err != nil && !heard {
		return fmt.Errorf("%w\nif SSH cannot reach a job's nodes here, put \"perch pbs relay &\" in its script", err)
	}
	return err
}

// onNode is a Broadcast's command as a node runs it. It has its own time limit,
// since neither SSH nor a relay passes on a cancellation.
func onNode(job, node string, b scheduler.Broadcast) []string {
	limit := strconv.Itoa(int(math.Ceil(b.Limit.Seconds())))
	return slices.Concat([]string{"env", "-i"}, env(), []string{
		broadcast.Mark, "PERCH_SCHEDULER=pbs", nodeVariable + "=" + node, jobVariable + "=" + job, "timeout", "-k", "3", limit,
	}, b.Argv)
}

// withBash lets an account without a login shell, such as the server's, run a job.
var withBash = []string{"-S", "/bin/bash"}

// SpreadAt implements scheduler.Spreader, with a job that is only a relay. The
// limit includes the wait for nodes.
func (s *Server) SpreadAt(ctx context.Context, place scheduler.Place, b scheduler.Broadcast) error {
	ctx, cancel, err := broadcast.Begin(ctx, &b)
	if err != nil {
		return err
	}
	defer cancel()
	place.Nodes, place.Tasks, place.Limit = max(1, place.Nodes), 0, b.Limit
	if err := check.Place(place); err != nil {
		return err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	id, err := s.qsub(ctx, place, "perch-inspect", "HOME="+plain.Shell(home)+"\n"+relayScript, slices.Concat(noOutput, withBash)...)
	if err != nil {
		return err
	}
	defer s.endRelayJob(context.WithoutCancel(ctx), id)
	if err := s.awaitRelay(ctx, id); err != nil {
		return fmt.Errorf("job %s did not get its nodes, or they do not share %s: %w", id, home, err)
	}
	return s.Spread(ctx, id, b)
}

// awaitRelay waits for the spool of a job's relay, unless the job ends without one.
func (s *Server) awaitRelay(ctx context.Context, id string) error {
	for asked := time.Now(); !hasRelay(id); {
		if time.Since(asked) > askEvery*s.poll {
			job, isOver := s.jobIsOver(ctx, id)
			if asked = time.Now(); isOver {
				return errors.New(strings.Join(append([]string{"it has ended"}, job.Evidence...), "; "))
			}
		}
		if err := command.Pause(ctx, s.poll); err != nil {
			return err
		}
	}
	return nil
}

// endRelayJob ends a job that is only a relay. If that fails, its walltime will.
func (s *Server) endRelayJob(ctx context.Context, id string) {
	// Removing its spool ends it at once, while qdel can take many seconds.
	if spool, err := spoolOf(id); err != nil || !hasRelay(id) || os.RemoveAll(spool) != nil {
		_ = s.CancelJobs(ctx, []string{id})
	}
	s.awaitEnd(ctx, id)
}

// NodeProcesses implements scheduler.Locator. A job's processes are those whose
// environment names it, their descendants, and the launchers that SSH started for them.
func (s *Server) NodeProcesses(_ context.Context, job string) (node string, pids []int, err error) {
	if node = os.Getenv(nodeVariable); node == "" {
		return "", nil, errors.New("this was not started on a PBS job's node: " + nodeVariable + " is unset")
	}
	if job == "" {
		return node, nil, nil
	}
	// The job may have been given without its server's name.
	job = os.Getenv(jobVariable)
	all, err := procfs.AllProcs()
	for _, process := range all {
		if its, set := broadcast.Getenv(broadcast.Environ(process.PID), "PBS_JOBID"); set && its == job {
			pids = append(pids, process.PID)
		}
	}
	pids = slices.Concat(pids, proctree.Live(pids...), sshAncestors(pids))
	slices.Sort(pids)
	return node, broadcast.ExcludeOwn(slices.Compact(pids)), err
}

// sshAncestors returns the processes between sshd and these. A launcher's proxy
// that came by SSH has none of the job's variables, though its ranks do.
func sshAncestors(pids []int) (ancestors []int) {
	seen := map[int]bool{}
	for _, pid := range pids {
		for pid = proctree.Parent(pid); !seen[pid]; pid = proctree.Parent(pid) {
			seen[pid] = true
			if _, bySSH := broadcast.Getenv(broadcast.Environ(pid), "SSH_CONNECTION"); !bySSH {
				break
			}
			ancestors = append(ancestors, pid)
		}
	}
	return ancestors
}
