package inspect

import "testing"

func TestThoseWhoHaveNoFlagsAreNotToldOfAny(t *testing.T) {
	for message, want := range map[string]string{
		"job 7 has ended\n  to learn why: perch triage --job 7":      "job 7 has ended",
		"no MPI is loaded; for the ranks below, use --launcher":      "no MPI is loaded",
		"nothing came; a longer --timeout may help; ask an admin":    "nothing came; ask an admin",
		"ptrace is refused; in a container use --cap-add SYS_PTRACE": "ptrace is refused; in a container use --cap-add SYS_PTRACE",
	} {
		if got := withoutFlags(message); got != want {
			t.Errorf("%q became %q", message, got)
		}
	}
}
