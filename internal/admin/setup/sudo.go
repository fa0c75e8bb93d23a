package setup

import (
	_ "embed"
	"slices"
	"strings"

	"perch/scheduler/schedulers"
)

const (
	// Account runs an installed server.
	Account = "perch"
	// SudoFile is where the sudo rule is installed.
	SudoFile = "/etc/sudoers.d/perch"
	// SudoGroup is that rule's placeholder for a group of the site's users.
	SudoGroup = "perch-users"
	// EnvironmentFile is read by the systemd unit, and by the inspections that the rule allows.
	EnvironmentFile = schedulers.EnvironmentFile
)

//go:embed sudoers
var sudoers string

// SudoRule is the rule that packages ship, without its comments, for a server
// that runs program as account.
func SudoRule(account, program string) string {
	fit := strings.NewReplacer("/usr/bin/perch", program, Account+" ALL", account+" ALL")
	lines := slices.DeleteFunc(strings.Split(sudoers, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	return fit.Replace(strings.Join(lines, "\n"))
}
