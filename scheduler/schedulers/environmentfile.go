package schedulers

import (
	"regexp"
	"slices"
	"strings"
)

// The file of NAME=VALUE lines that says how to reach the scheduler is also an
// EnvironmentFile of systemd, so it is written and read by systemd's rules.

var (
	assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(.*)$`)
	bareValue  = regexp.MustCompile(`^[\w@%+=:,./-]*$`)
	// Between double quotes a backslash escapes only these four.
	escaper   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`", `$`, `\$`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\"`, `"`, "\\`", "`", `\$`, `$`)
)

// EnvironmentLine spells a NAME=VALUE pair of one line for that file.
func EnvironmentLine(pair string) string {
	name, value, _ := strings.Cut(pair, "=")
	if bareValue.MatchString(value) {
		return pair
	}
	return name + `="` + escaper.Replace(value) + `"`
}

// ParseEnvironment returns that file's NAME=VALUE pairs. A value is bare, or in
// single or double quotes. The last line for a name counts.
func ParseEnvironment(text string) (pairs []string) {
	for line := range strings.Lines(text) {
		parts := assignment.FindStringSubmatch(strings.TrimSpace(line))
		if parts == nil {
			continue
		}
		name, value := parts[1]+"=", parts[2]
		if last := len(value) - 1; last > 0 && value[0] == value[last] {
			switch value[0] {
			case '"':
				value = unescaper.Replace(value[1:last])
			case '\'':
				value = value[1:last]
			}
		}
		pairs = append(slices.DeleteFunc(pairs, func(earlier string) bool { return strings.HasPrefix(earlier, name) }), name+value)
	}
	return pairs
}
