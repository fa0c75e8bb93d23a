package slurm

import (
	"context"
	"slices"
	"testing"

	"perch/scheduler/internal/command"
)

func TestAStepThatEndsMeanwhileDoesNotHideTheOthersProcesses(t *testing.T) {
	answers := []command.Result{
		{Status: 1, Stderr: "StepId=7.3 does not exist on this node.\n"},
		{Status: 1, Stderr: "Unable to connect to slurmstepd: Bad file descriptor\n"},
		{Stdout: "PID JOBID STEPID LOCALID GLOBALID\n213 7 0 0 0\n"},
	}
	c := New("")
	c.runner = func(context.Context, []string, string, ...string) (answer command.Result, _ error) {
		answer, answers = answers[0], answers[1:]
		return answer, nil
	}
	if pids, err := c.listPIDs(t.Context(), "7", "n1"); err != nil || !slices.Equal(pids, []int{213}) {
		t.Errorf("got %v, %v", pids, err)
	}
}
