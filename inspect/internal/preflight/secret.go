package preflight

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"perch/internal/lazy"
)

const masked = "(masked)"

var (
	secretName = lazy.Regexp(`(?i)token|secret|passw|passphrase|credential|cookie|apikey|private|webhook|(^|_)(key|pass|pwd|pw|auth|jwt|pat|dsn)(_|$)`)
	// Passwords in URLs and options, well-known tokens, and private keys.
	secretText = lazy.Regexp(`://[^/\s@]+@|(?i:(token|secret|passw(or)?d|key|sig)=|bearer\s)\S|eyJ[\w-]{8,}\.|` +
		`\b(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|hf_|AKIA|ASIA)[\w-]{12,}|PRIVATE KEY`)
	// One long run of letters and digits that is not a path.
	randomText = lazy.Regexp(`^[A-Za-z0-9+_=-][A-Za-z0-9+/_=-]{23,}$`)
)

func looksSecret(name, value string) bool {
	random := randomText().MatchString(value) && strings.ContainsAny(value, "0123456789")
	return value != "" && (secretName().MatchString(name) || secretText().MatchString(value) || random)
}

// secrets are the values seen that must not reach a report.
type secrets map[string]bool

// masker hides secrets that a script has expanded into a path or a message.
func (s secrets) masker() *strings.Replacer {
	const shortest = 6 // masking "1" or "true" everywhere would hide the report instead
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(value) >= shortest {
			pairs = append(pairs, value, masked)
		}
	}
	return strings.NewReplacer(pairs...)
}
