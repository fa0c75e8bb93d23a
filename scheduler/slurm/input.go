package slurm

import (
	"bytes"
	"slices"

	"perch/scheduler"
)

// maxInputVariable is well under Linux's limit on the size of one variable.
const maxInputVariable = 64 << 10

// feedInput gives a command its input from a variable. It then waits for the end
// of srun's own input: a step that ends before reading that can lose output, also
// with --input=none.
const feedInput = `input=$PERCH_STEP_INPUT; unset PERCH_STEP_INPUT; printf %s "$input" | "$@"; status=$?; read -r _; exit $status`

// moveInputToEnv moves a broadcast's input into the variables that it returns, if it
// fits. srun sends no input until all nodes have answered, so one that is stuck
// would hold up the others.
func moveInputToEnv(b *scheduler.Broadcast) []string {
	if len(b.Stdin) > maxInputVariable || bytes.IndexByte(b.Stdin, 0) >= 0 {
		return nil
	}
	variables := []string{"PERCH_STEP_INPUT=" + string(b.Stdin)}
	b.Argv, b.Stdin = slices.Concat([]string{"/bin/sh", "-c", feedInput, "perch"}, b.Argv), nil
	return variables
}
