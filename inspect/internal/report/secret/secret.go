// Package secret recognises passwords and tokens in a job's data, and masks them in reports.
package secret

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Masked stands in for a secret.
const Masked = "(masked)"

var (
	secretName = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|cookie|apikey|private|webhook|(^|_)(key|pass|pwd|pw|auth|jwt|pat|dsn)(_|$)`)
	// Passwords in URLs and options, well-known tokens, and private keys.
	secretText = regexp.MustCompile(`://[^/\s@]+@|(?i:(token|secret|passw(or)?d|key|sig)=|bearer\s)\S|eyJ[\w-]{8,}\.|` +
		`\b(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|hf_|AKIA|ASIA)[\w-]{12,}|PRIVATE KEY`)
	// One long run of letters and digits that is not a path.
	randomText = regexp.MustCompile(`^[A-Za-z0-9+_=-][A-Za-z0-9+/_=-]{23,}$`)
	randomRun  = regexp.MustCompile(`[A-Za-z0-9]{20}`)
)

// Likely reports whether a value, or its name, suggests a secret.
func Likely(name, value string) bool {
	random := randomText.MatchString(value) && strings.ContainsAny(value, "0123456789")
	return value != "" && (secretName.MatchString(name) || secretText.MatchString(value) || random)
}

// Variable reports whether a program's string variable is likely a secret. Long
// file and case names with digits are not, since they split into words.
func Variable(name, text string) bool {
	random := randomText.MatchString(text) && randomRun.MatchString(text) && strings.ContainsAny(text, "0123456789") && strings.ToLower(text) != strings.ToUpper(text)
	return text != "" && (secretName.MatchString(name) || Credential(name, text) || random)
}

// Set holds the values seen that must not reach a report.
type Set map[string]bool

// Replacer hides secrets that a script has expanded into a path or a message.
func (s Set) Replacer() *strings.Replacer {
	const shortest = 6 // masking "1" or "true" everywhere would hide the report instead
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(value) >= shortest {
			pairs = append(pairs, value, Masked)
		}
	}
	return strings.NewReplacer(pairs...)
}

// Masker hides the secrets of an environment, and whatever else is likely one.
type Masker struct{ known *strings.Replacer }

// NewMasker returns a Masker for an environment.
func NewMasker(environ []string) Masker {
	found := Set{}
	for _, pair := range environ {
		// PWD would be mistaken for a password.
		if name, value, _ := strings.Cut(pair, "="); name != "PWD" && Likely(name, value) {
			found[value] = true
		}
	}
	return Masker{found.Replacer()}
}

// Mask returns a named value as a report may show it.
func (m Masker) Mask(name, value string) string {
	if Likely(name, value) {
		return Masked
	}
	return m.known.Replace(value)
}
