package setup

import (
	_ "embed"
	"os"
	"slices"
	"strings"
)

const (
	// Account runs an installed server.
	Account = "perch"
	// SudoFile is where the sudo rule is installed.
	SudoFile = "/etc/sudoers.d/perch"
	// SudoGroup stands in that rule for a group of the site's users.
	SudoGroup = "perch-users"
	// EnvironmentFile is read by the rule and by the systemd unit.
	EnvironmentFile = "/etc/perch/scheduler.env"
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

// sudoSearches reports whether the installed rule, or else the shipped one, finds
// the commands in a folder.
func sudoSearches(folder string) bool {
	installed, _ := os.ReadFile(SudoFile) // the shipped one follows
	_, path, _ := strings.Cut(string(installed)+sudoers, `secure_path="`)
	path, _, _ = strings.Cut(path, `"`)
	return slices.Contains(strings.Split(path, ":"), folder)
}
