package joboutput

import (
	"testing"
	"time"

	"perch/scheduler"
)

func TestALateWriteToAJobsOwnFile(t *testing.T) {
	job := scheduler.JobRecord{Outcome: scheduler.Completed}
	job.ID, job.Start, job.End = "8", time.Unix(1000, 0), time.Unix(1010, 0)
	for _, c := range []struct {
		after          time.Duration
		trace          scheduler.OutputTrace
		withheld, late bool
	}{
		{0, scheduler.OutputTrace{ExactEnd: true}, false, false},
		{2 * time.Second, scheduler.OutputTrace{ExactEnd: true}, true, false},
		{2 * time.Second, scheduler.OutputTrace{}, false, false},
		{time.Minute, scheduler.OutputTrace{}, false, true},
		{time.Minute, scheduler.OutputTrace{CopiedAtEnd: true}, false, false},
	} {
		got := judge(job, true, outputFile{Path: "job-8.out", Written: job.End.Add(c.after)}, c.trace)
		if (got.Reason != "") != c.withheld || (got.Late != "") != c.late {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAJobThatNeverStartedKeepsAFileMadeForIt(t *testing.T) {
	job := scheduler.JobRecord{Outcome: scheduler.Cancelled}
	job.ID, job.End = "local-8", time.Unix(1010, 0)
	if got := judge(job, true, outputFile{Path: "local-8.out", Written: job.End}, scheduler.OutputTrace{MadeAtSubmit: true, ExactEnd: true}); got != (Doubt{}) {
		t.Errorf("got %+v", got)
	}
}
