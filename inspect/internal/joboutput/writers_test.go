package joboutput

import (
	"strings"
	"testing"
	"time"

	"perch/scheduler"
)

func at(seconds float64) time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(seconds * float64(time.Second)))
}

// ran is a job that has completed or, if end is negative, still runs.
func ran(id string, start, end float64) scheduler.JobRecord {
	r := scheduler.JobRecord{Job: scheduler.Job{ID: id, State: scheduler.Running, Start: at(start), End: at(9999)}}
	if end >= 0 {
		r.State, r.Outcome, r.End = scheduler.Ending, scheduler.Completed, at(end)
	}
	return r
}

func TestWhoseFileItIs(t *testing.T) {
	type trace = scheduler.OutputTrace
	jobs := func(list ...scheduler.JobRecord) []scheduler.JobRecord { return list }
	job := ran("14", 100, 110)
	killed, unstarted := job, job
	killed.Outcome = scheduler.TimedOut
	unstarted.Outcome, unstarted.Start = scheduler.Cancelled, time.Time{}
	for _, c := range []struct {
		rule             string
		job              scheduler.JobRecord
		path             string
		created, written float64
		trace            trace
		want             string
	}{
		{"its own, emptied at its start", job, "out", 0, 110.9, trace{Others: jobs(job, ran("13", 90, 100))}, ""},
		{"an unknown writer", job, "out", 0, 170, trace{}, "written 1m0s after job 14 ended"},
		{"a later job in the same second", job, "out", 0, 110.9, trace{Others: jobs(ran("15", 110, -1))}, "by job 15 after job 14 ended"},
		{"two jobs in one second: the first", ran("9", 110, 110), "out", 0, 110.9, trace{Others: jobs(ran("10", 110, 110))}, "by job 10"},
		{"two jobs in one second: the second", ran("10", 110, 110), "out", 0, 110.9, trace{Others: jobs(ran("9", 110, 110))}, ""},
		{"a later job that has not got to it", job, "out", 0, 109, trace{Others: jobs(ran("15", 120, -1))}, ""},
		{"tasks of an array at once", ran("14_1", 100, 110), "a-14.out", 100, 110, trace{Others: jobs(ran("14_2", 100, 105))}, "same time"},
		{"another part of the same job", ran("14+0", 100, 110), "out", 100, 110, trace{Others: jobs(ran("14+1", 100, 110))}, ""},
		{"last words after the time limit", killed, "out", 0, 139, trace{}, ""},
		{"a later job in that time", killed, "out", 0, 139, trace{Others: jobs(ran("15", 115, 139))}, "by job 15"},
		{"a file with its id, flushed late", job, "slurm-14.out", 100, 170, trace{}, ""},
		{"a file with its id, edited", job, "slurm-14.out", 100, 5000, trace{}, "after job 14 ended"},
		{"an earlier job's", job, "out", 0, 40, trace{}, "1m0s before job 14 started"},
		{"cancelled in the queue", unstarted, "out", 0, 40, trace{}, "never started"},
		{"appended to an older file", job, "out", 0, 110, trace{Appends: true}, "begins with earlier text"},
		{"appended to a new file", job, "out", 100, 110, trace{Appends: true}, ""},
		{"appended after a requeue", job, "slurm-14.out", 0, 110, trace{Appends: true}, ""},
		{"PBS: copied back late", job, "out", 130, 130, trace{CopiedAtEnd: true}, ""},
		{"PBS: a later job still runs", job, "out", 110, 110, trace{CopiedAtEnd: true, Others: jobs(ran("15", 110, -1))}, ""},
		{"PBS: a job that ended later", job, "out", 120, 105, trace{CopiedAtEnd: true, Others: jobs(ran("13", 90, 120))}, "by job 13"},
		{"PBS: a later job writes directly", job, "out", 110, 111, trace{CopiedAtEnd: true, Direct: []string{"15"}, Others: jobs(ran("15", 110, -1))}, "by job 15"},
		{"PBS: not delivered yet", ran("14", 100, -1), "out", 0, 101, trace{CopiedAtEnd: true}, "delivered when it ends"},
	} {
		got := judge(c.job, c.job.Outcome != "", outputFile{Path: c.path, Created: at(c.created), Written: at(c.written)}, c.trace).Reason
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.rule, got, c.want)
		}
	}
}
