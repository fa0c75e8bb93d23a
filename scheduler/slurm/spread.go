package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"perch/scheduler"
	"perch/scheduler/internal/agent"
	"perch/scheduler/internal/check"
	"perch/scheduler/internal/command"
)

const (
	// stepName is what squeue and sacct call a Broadcast.
	stepName = "perch-inspect"
	// numberVariable tells Here the job's own number, which is all that listpids
	// knows an array's task or a heterogeneous job's part by.
	numberVariable = "PERCH_SLURM_JOB"
)

// Spread implements scheduler.Session, as a step that overlaps the job's own.
func (c *Cluster) Spread(ctx context.Context, job string, b scheduler.Broadcast) error {
	m := oneJob().FindStringSubmatch(job)
	if m == nil {
		return notAnID(job)
	}
	r, err := c.queued(ctx, m[1])
	if err != nil {
		return err
	}
	record, err := readRecord(r)
	if err != nil {
		return err
	}
	if err := check.Running(record); err != nil {
		return err
	}
	if r["UserID"] != strconv.Itoa(os.Getuid()) {
		return check.NotOwner(record)
	}
	where := []string{"--jobid=" + r["JobID"]}
	if leader, part, mixed := strings.Cut(record.ID, "+"); mixed {
		if leader == m[1] {
			return check.Refuse(scheduler.Invalid, "job %s is heterogeneous: name one of its parts, such as %s", leader, record.ID)
		}
		where = []string{"--jobid=" + leader, "--het-group=" + part}
	}
	// The step asks for no memory and no GPU, since the job may hold them all.
	return c.broadcast(ctx, b, r["JobID"], len(record.Nodes), append(where, "--overlap", "--cpus-per-task=1", "--mem=0", "--gres=none")...)
}

// SpreadAt implements scheduler.Session. The limit includes the wait for nodes.
func (c *Cluster) SpreadAt(ctx context.Context, place scheduler.Place, b scheduler.Broadcast) error {
	if err := check.Place(place); err != nil {
		return err
	}
	where := scheduler.Place{Reservation: place.Reservation, Partition: place.Partition, Account: place.Account}
	return c.broadcast(ctx, b, "", max(1, place.Nodes), placeFlags(where)...)
}

func (c *Cluster) broadcast(ctx context.Context, b scheduler.Broadcast, number string, nodes int, where ...string) error {
	ctx, cancel, err := agent.Begin(ctx, &b)
	if err != nil {
		return err
	}
	defer cancel()
	n, input := strconv.Itoa(nodes), "none"
	// A step that ends before srun has sent the end of its input can lose output.
	if len(b.Stdin) > 0 {
		input = "all"
	}
	argv := slices.Concat([]string{"srun"}, where, []string{
		"--nodes=" + n, "--ntasks=" + n, "--ntasks-per-node=1", "--mpi=none", "--chdir=/", "--job-name=" + stepName,
		// Slurm's limit ends the step even if this process is killed.
		"--time=" + minutes(b.Limit),
		// One node's failure, or its early end, must not end the others.
		"--kill-on-bad-exit=0", "--wait=0",
		// With labels, a line that is too long is split but never mixed with another node's.
		"--label", "--input=" + input, "--export=ALL", "--",
	}, b.Argv)

	var stderr command.Head
	lines := agent.Lines{Line: func(labelled []byte) {
		_, line, _ := bytes.Cut(labelled, []byte(": "))
		b.Line(line)
	}}
	cmd := command.New(ctx, c.env(agent.Mark, "PERCH_SCHEDULER=slurm", numberVariable+"="+number), argv...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(b.Stdin), &lines, &stderr
	status, err := command.Wait(ctx, cmd)
	lines.Flush()
	result := command.Result{Name: "srun", Stderr: stderr.String(), Status: status}
	switch {
	case err != nil && result.Stderr != "":
		return fmt.Errorf("%w (%s)", err, result.Complaint())
	case err != nil:
		return err
	case status != 0 && strings.Contains(result.Stderr, "srun: error: Unable to "):
		return explain(result)
	case status != 0:
		return errors.New(result.Complaint())
	}
	return nil
}

// Here implements scheduler.Session. A step's id, such as 12.0, narrows the
// processes to that step's.
func (c *Cluster) Here(ctx context.Context, job string) (node string, pids []int, err error) {
	if node = os.Getenv("SLURMD_NODENAME"); node == "" {
		return "", nil, errors.New("slurm: this is not a step of a job: SLURMD_NODENAME is unset")
	}
	if job == "" {
		return node, nil, nil
	}
	m := oneJob().FindStringSubmatch(job)
	if m == nil {
		return node, nil, notAnID(job)
	}
	// listpids needs the node's name wherever one host runs several.
	result, err := c.runner(ctx, c.env(), "", "scontrol", "listpids", cmp.Or(os.Getenv(numberVariable), m[1])+m[2], node)
	if err != nil {
		return node, nil, err
	}
	pids = parsePIDs(result.Stdout)
	if len(pids) == 0 && result.Status != 0 && !strings.Contains(result.Stderr, "does not exist on") {
		return node, nil, explain(result)
	}
	return node, agent.Without(pids), nil
}

func parsePIDs(text string) (pids []int) {
	byStep := map[string][]int{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) < 3 || fields[2] == os.Getenv("SLURM_STEP_ID") {
			continue
		}
		if pid, err := strconv.Atoi(fields[0]); err == nil && pid > 0 {
			byStep[fields[2]] = append(byStep[fields[2]], pid)
		}
	}
	for _, listed := range byStep {
		// Under proctrack/linuxproc, a step that is just starting lists every
		// process of the host, and so those of other jobs.
		if !slices.Contains(listed, 1) {
			pids = append(pids, listed...)
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}
