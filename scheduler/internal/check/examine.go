package check

import (
	"os/exec"
	"slices"

	"perch/scheduler"
)

// Absent returns those of the commands that are not on PATH.
func Absent(commands ...string) []string {
	return slices.DeleteFunc(slices.Clone(commands), func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
}

// Unchecked is the finding of a check that an error stopped.
func Unchecked(err error) scheduler.Finding {
	return scheduler.Finding{Verdict: scheduler.Unchecked, Found: err.Error()}
}

// OK is a finding that needs no remedy.
func OK(found string) scheduler.Finding {
	return scheduler.Finding{Verdict: scheduler.OK, Found: found}
}

// Warning is a finding with which Perch works, but less well.
func Warning(found, remedy string) scheduler.Finding {
	return scheduler.Finding{Verdict: scheduler.Warning, Found: found, Remedy: remedy}
}

// Fault is a finding that must be fixed.
func Fault(found, remedy string) scheduler.Finding {
	return scheduler.Finding{Verdict: scheduler.Fault, Found: found, Remedy: remedy}
}

// IsOperator is what CheckOperator finds if all is well.
func IsOperator(user string) scheduler.Finding { return OK(user + " can manage reservations") }

// NoBypass is what CheckBypass finds if all is well.
func NoBypass() scheduler.Finding { return OK("users cannot reserve without Perch") }
