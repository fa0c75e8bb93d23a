package preflight

import "strings"

// Masker hides secrets in text from another source than a preflight.
type Masker struct{ known *strings.Replacer }

// NewMasker returns a Masker that also knows the secrets in an environment.
func NewMasker(environ []string) Masker {
	found := secrets{}
	for _, pair := range environ {
		// PWD is named like a password.
		if name, value, _ := strings.Cut(pair, "="); name != "PWD" && looksSecret(name, value) {
			found[value] = true
		}
	}
	return Masker{found.masker()}
}

// Mask returns the value of something of that name as a report may show it.
func (m Masker) Mask(name, value string) string {
	if looksSecret(name, value) {
		return masked
	}
	return m.known.Replace(value)
}
