package testcluster

import (
	"fmt"
	"os"
	"testing"
)

// optedIn reports whether this process runs inside scripts/isolated.
func optedIn() bool { return os.Getenv("PERCH_ISOLATED") != "" }

func skipReason(what string) string {
	return "needs " + what + ": run make test, or go test -exec $PWD/scripts/isolated"
}

// Need begins a test that needs more than Go, a C compiler and the base tools.
// It skips the test outside scripts/isolated. Inside, it never skips, so that a
// missing component fails the test.
func Need(t T, what string) {
	t.Helper()
	if !optedIn() {
		t.Skipf("%s", skipReason(what))
	}
}

// SkipAll is Need for a TestMain, which should return at once if it is true.
func SkipAll(what string) bool {
	if !optedIn() {
		fmt.Println("SKIP: every test", skipReason(what))
	}
	return !optedIn()
}

// EachDatabase runs a subtest on SQLite, for which dsn is empty, and another on
// a new database of Postgres.
func EachDatabase(t *testing.T, test func(t *testing.T, dsn string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, "") })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}
