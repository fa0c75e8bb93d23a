package script

import (
	"os"
	"slices"
	"strings"

	"perch/internal/text/plain"
)

// WithFunctions returns a command that also has bash's exported functions, such
// as module, whose names sh cannot export.
func WithFunctions(argv []string) string {
	functions := slices.DeleteFunc(os.Environ(), func(pair string) bool { return !strings.HasPrefix(pair, "BASH_FUNC_") })
	// env would take a program with "=" in its path for one more variable.
	if len(functions) == 0 || strings.Contains(argv[0], "=") {
		return plain.Shell(argv...)
	}
	return plain.Shell(slices.Concat([]string{"env"}, functions, argv)...)
}
