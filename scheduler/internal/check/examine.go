package check

import (
	"os/exec"
	"slices"

	"perch/scheduler"
)

// Absent returns those of the commands that are not on PATH.
func Absent(commands ...string) []string {
	return slices.DeleteFunc(commands, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
}

// Unchecked is the finding of a check that an error stopped.
func Unchecked(err error) scheduler.Finding {
	return scheduler.Finding{Verdict: scheduler.Unchecked, Found: err.Error()}
}
