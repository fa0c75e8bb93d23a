package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"perch/internal/lazy"
	"perch/scheduler"
	"perch/scheduler/internal/check"
)

// oneJob is a job, a task of an array or a part of a heterogeneous job, and
// perhaps one of its steps. To squeue, job 0 means all jobs.
var oneJob = lazy.Regexp(`^0*([1-9]\d*(?:[_+]\d+)?)(\.(?:\d+|batch|extern|interactive))?$`)

var recordFields = slices.Concat(jobFields, []string{"JobID", "UserID", "exit_code", "Reason", "Command", "WorkDir", "BatchFlag", "STDOUT", "STDERR"})

// Job implements scheduler.Session. The controller forgets a job minutes after
// its end; slurmdbd, where there is one, remembers it and its steps.
func (c *Cluster) Job(ctx context.Context, id string) (scheduler.JobRecord, error) {
	m := oneJob().FindStringSubmatch(id)
	if m == nil {
		return scheduler.JobRecord{}, notAnID(id)
	}
	id = m[1]
	r, err := c.queued(ctx, id)
	if check.RefusedAs(err, scheduler.Missing) {
		return c.accounted(ctx, id)
	}
	if err != nil {
		return scheduler.JobRecord{}, err
	}
	record, err := readRecord(r)
	if err == nil && record.Outcome != "" {
		// Without accounting, the controller's account is all there is.
		if past, err := c.accounted(ctx, id); err == nil && past.Outcome != "" {
			record.Evidence = append(record.Evidence, past.Evidence...)
		}
	}
	return record, err
}

// queued returns the controller's row for a job.
func (c *Cluster) queued(ctx context.Context, id string) (row, error) {
	rows, err := c.squeue(ctx, recordFields, "--states=all", "--array", "--jobs="+id)
	if err != nil && !check.RefusedAs(err, scheduler.Missing) {
		return nil, err
	}
	return pick(rows, "JobArrayID", id)
}

// pick finds a job among the rows that asking for it gave.
func pick(rows []row, idField, id string) (row, error) {
	for _, r := range rows {
		if r[idField] == id || r[idField] == id+"+0" || len(rows) == 1 {
			return r, nil
		}
	}
	if len(rows) > 1 {
		return nil, check.Refuse(scheduler.Invalid, "job %s is an array: name one of its tasks, such as %s", id, rows[0][idField])
	}
	return nil, check.Refuse(scheduler.Missing, "Slurm knows no job %s: squeue --me lists yours", id)
}

func readRecord(r row) (scheduler.JobRecord, error) {
	job, err := readJob(r)
	record := scheduler.JobRecord{Job: job, Outcome: outcomeOf(r["State"]), Command: r["Command"], WorkDir: r["WorkDir"]}
	record.ExitCode, record.Signal = parseExit(r["exit_code"])
	if r["BatchFlag"] != "0" {
		record.Output = outputs(record, r["JobID"], r["STDOUT"], r["STDERR"])
	}
	account := fmt.Sprintf("job %s is %s", job.ID, r["State"])
	if reason := r["Reason"]; reason != "None" && reason != "" {
		account += ", reason " + reason
	}
	record.Evidence = []string{account}
	return record, err
}

var (
	accountedFields = []string{"JobID", "JobIDRaw", "JobName", "User", "Account", "Reservation", "State", "NodeList",
		"Start", "End", "ExitCode", "Elapsed", "Timelimit", "ReqMem", "MaxRSS", "WorkDir", "SubmitLine"}
	// outputFields exist from 24.05.
	outputFields = []string{"StdOut", "StdErr"}
)

func (c *Cluster) sacct(ctx context.Context, id string, fields []string) ([]row, error) {
	separator := newSeparator()
	text, err := c.run(ctx, c.env(), "sacct", "--noheader", "--parsable", "--delimiter="+separator, "--jobs="+id, "--format="+strings.Join(fields, ","))
	if err != nil {
		return nil, err
	}
	return parseRows(text, separator, fields)
}

// accounted returns slurmdbd's record of a job.
func (c *Cluster) accounted(ctx context.Context, id string) (scheduler.JobRecord, error) {
	rows, err := c.sacct(ctx, id, slices.Concat(accountedFields, outputFields))
	if err != nil && strings.Contains(err.Error(), "Invalid field requested") {
		rows, err = c.sacct(ctx, id, accountedFields)
	}
	if err != nil && strings.Contains(err.Error(), "accounting storage is disabled") {
		return scheduler.JobRecord{}, check.Refuse(scheduler.Missing,
			"Slurm knows no job %s; without accounting, it forgets a job a few minutes after its end", id)
	}
	if err != nil {
		return scheduler.JobRecord{}, err
	}
	return readAccounted(rows, id)
}

func readAccounted(rows []row, id string) (scheduler.JobRecord, error) {
	isStep := func(r row) bool { return strings.Contains(r["JobID"], ".") }
	r, err := pick(slices.DeleteFunc(slices.Clone(rows), isStep), "JobID", id)
	if err != nil {
		return scheduler.JobRecord{}, err
	}
	job, err := readJob(row{
		"JobArrayID": r["JobID"], "Name": r["JobName"], "UserName": r["User"], "Account": r["Account"], "Reservation": r["Reservation"],
		"State": r["State"], "NodeList": r["NodeList"], "StartTime": r["Start"], "EndTime": r["End"],
	})
	record := scheduler.JobRecord{Job: job, Outcome: outcomeOf(r["State"]), Command: r["SubmitLine"], WorkDir: r["WorkDir"]}
	record.ExitCode, record.Signal = parseExit(r["ExitCode"])
	record.Output = outputs(record, r["JobIDRaw"], cmp.Or(r["StdOut"], flagValue(outputFlag(), r)), cmp.Or(r["StdErr"], flagValue(errorFlag(), r)))
	if r["StdOut"] == "" {
		// The paths are guesses: the script may have chosen others.
		record.Output = slices.DeleteFunc(record.Output, func(path string) bool { _, err := os.Stat(path); return err != nil })
	}
	for _, part := range rows {
		if part["JobName"] != stepName && (part["JobID"] == r["JobID"] || strings.HasPrefix(part["JobID"], r["JobID"]+".")) {
			record.Evidence = append(record.Evidence, describe(part, isStep(part)))
		}
	}
	return record, err
}

var (
	outputFlag = lazy.Regexp(` (?:-o ?|--output[= ])(\S+)`)
	errorFlag  = lazy.Regexp(` (?:-e ?|--error[= ])(\S+)`)
)

func flagValue(flag *regexp.Regexp, r row) string {
	if m := flag.FindStringSubmatch(r["SubmitLine"]); m != nil {
		return m[1]
	}
	return ""
}

// describe is a line of evidence. A failed step in a script that carried on
// shows nowhere else.
func describe(r row, step bool) string {
	kind := "job"
	if step {
		kind = "step"
	}
	line := fmt.Sprintf("%s %s (%s): %s", kind, r["JobID"], r["JobName"], r["State"])
	for _, field := range []string{"ExitCode", "NodeList", "Elapsed", "Timelimit", "ReqMem", "MaxRSS"} {
		if r[field] != "" {
			line += " " + field + "=" + r[field]
		}
	}
	return line
}

// outcomeOf is empty for a job that has not finished. The exit code is no
// guide: it is 0 after a time-out or a cancellation.
func outcomeOf(state string) scheduler.Outcome {
	state, _, _ = strings.Cut(state, " ") // CANCELLED by 1001
	switch state {
	case "COMPLETED":
		return scheduler.Completed
	case "FAILED":
		return scheduler.Failed
	case "CANCELLED", "PREEMPTED", "REVOKED":
		return scheduler.Cancelled
	case "TIMEOUT", "DEADLINE":
		return scheduler.TimedOut
	case "OUT_OF_MEMORY":
		return scheduler.OutOfMemory
	case "NODE_FAIL", "BOOT_FAIL":
		return scheduler.NodeFailed
	}
	return ""
}

// parseExit reads CODE:SIGNAL, or the wait status that 22.05's squeue prints.
func parseExit(s string) (code, signal int) {
	first, second, pair := strings.Cut(s, ":")
	code, _ = strconv.Atoi(first)
	if pair {
		signal, _ = strconv.Atoi(second)
		return code, signal
	}
	if status := syscall.WaitStatus(code); status.Signaled() {
		return 0, int(status.Signal())
	}
	return max(0, syscall.WaitStatus(code).ExitStatus()), 0
}

var placeholder = lazy.Regexp(`%(\d?\d?)([%AaJjNnstux])`)

// outputs fills in the placeholders of a batch job's file names, as sbatch(1)
// lists them. Only some commands of some versions do.
func outputs(job scheduler.JobRecord, number, stdout, stderr string) []string {
	array, task, inArray := strings.Cut(job.ID, "_")
	if !inArray {
		array, task = number, "4294967294"
	}
	// squeue makes up this name, also where Slurm uses another.
	if stdout == "" || stdout == filepath.Join(job.WorkDir, "slurm-"+number+".out") {
		if stdout = "slurm-%j.out"; inArray {
			stdout = "slurm-%A_%a.out"
		}
	}
	numbers := map[string]string{"A": array, "a": task, "J": number, "j": number, "n": "0", "t": "0"}
	words := map[string]string{"%": "%", "s": "batch", "u": job.User, "x": job.Name}
	if len(job.Nodes) > 0 {
		words["N"] = job.Nodes[0]
	}
	var paths []string
	for _, pattern := range []string{stdout, cmp.Or(stderr, stdout)} {
		path := placeholder().ReplaceAllStringFunc(pattern, func(match string) string {
			m := placeholder().FindStringSubmatch(match)
			if n, numeric := numbers[m[2]]; numeric {
				width, _ := strconv.Atoi(m[1])
				return strings.Repeat("0", max(0, min(width, 10)-len(n))) + n
			}
			return cmp.Or(words[m[2]], match)
		})
		if strings.Contains(pattern, `\`) {
			path = strings.ReplaceAll(pattern, `\`, "")
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(job.WorkDir, path)
		}
		paths = append(paths, path)
	}
	return slices.Compact(paths)
}
