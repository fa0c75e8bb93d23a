package secret

import (
	"regexp"
	"strconv"
	"strings"

	"perch/internal/lazy"
)

var (
	// A name counts only if it ends in such a word: max_tokens and password_file do not.
	credentialName = lazy.Regexp(`(?i:passw(or)?d|passphrase|secret|token|credentials?|(api|access|secret|private|auth|licen[cs]e)[_.-]?key|[_.-](pwd|jwt|cookie))$|[A-Z0-9]_(KEY|PASS|PW|PAT|AUTH)$`)
	passwordName   = lazy.Regexp(`(?i)pass|pw`)
	// placeholder is a value that says there is none, or stands for one.
	placeholder = lazy.Regexp(`^(?i:true|false|yes|no|on|off|none|null|nil|unset|\*+|\.\.\.)$|^[<\[({$%]`)

	// inText matches a secret by its form alone, as the first group.
	inText = []struct {
		clue    string // in lower case; it spares most text the pattern
		pattern func() *regexp.Regexp
	}{
		{"://", lazy.Regexp(`://[^/\s:@]*:([^/\s]+)@`)},
		{"://", lazy.Regexp(`https?://([\w-]{20,})@`)},
		{"hooks.slack.com", lazy.Regexp(`hooks\.slack\.com/services/([\w/]+)`)},
		{"sig", lazy.Regexp(`(?i)[?&](?:sig|x-amz-signature|signature)=([^&\s"']+)`)},
		{"authorization", lazy.Regexp(`(?i)authorization["']?\s*[:=]\s*["']?(?:bearer|basic|token)\s+([\w.~+/=-]+)`)},
		{"bearer ", lazy.Regexp(`(?i)\bbearer ([\w.~+/-]{4,}\d[\w.~+/=-]*)`)},
		{"curl ", lazy.Regexp(`\bcurl (?:.* )?(?:-u|--user)[ =]["']?[^\s:]+:([^\s"']+)`)},
		{"private key-----", lazy.Regexp(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\n)*((?:[A-Za-z0-9+/=]{16,}(?:\s|\\n)*)*[A-Za-z0-9+/=]+)`)},
		{"eyj", lazy.Regexp(`\b(eyJ[\w-]{8,}\.[\w.-]{8,})`)},
		{"gh", lazy.Regexp(`\b(gh[pousr]_[A-Za-z0-9]{20,})`)},
		{"pat", lazy.Regexp(`\b((?:github_pat_|glpat-)[\w-]{20,})`)},
		{"xox", lazy.Regexp(`\b(xox[abprs]-[\w-]{12,})`)},
		{"sk-", lazy.Regexp(`(?:^|[^\w/.-])(sk-[\w-]*[A-Za-z0-9]{20}[\w-]*)`)},
		{"hf_", lazy.Regexp(`\b(hf_[A-Za-z0-9]{30,})`)},
		{"ia", lazy.Regexp(`\b(A[KS]IA[A-Z0-9]{16})\b`)},
	}

	// setting matches what may be a credential's name, and what parts it from a value.
	setting = lazy.Regexp(`([\w./-]*(?i:passw(?:or)?d|passphrase|secret|token|credentials?|key|pwd|jwt|cookie|_pass|_pw|_pat|_auth))(["']?[ \t]*[=:][ \t]*|[ \t]+)`)
	value   = lazy.Regexp(`^(?:"([^"\n]*)|'([^'\n]*)|([^\s"']+))`)
	clues   = []string{"pass", "secret", "token", "credential", "key", "pw", "jwt", "cookie", "_pat", "_auth"}
)

// Credential reports whether a name, such as API_TOKEN or --password, says that the value is one.
func Credential(name, value string) bool {
	if value == "" || !credentialName().MatchString(name) || placeholder().MatchString(value) {
		return false
	}
	// Language models have tokens too, and count them.
	_, err := strconv.ParseFloat(strings.TrimRight(value, ",;ms"), 64)
	return err != nil || passwordName().MatchString(name) || len(value) >= 12 && !strings.Contains(value, ".")
}

// Text masks the secrets in free text, and leaves all else as it is.
func Text(text string) string {
	lower := strings.ToLower(text)
	for _, form := range inText {
		if strings.Contains(lower, form.clue) {
			text = maskSpans(text, form.pattern(), func(m []int) (int, int) { return m[2], m[3] })
		}
	}
	for _, clue := range clues {
		if strings.Contains(lower, clue) {
			return maskSpans(text, setting(), func(m []int) (int, int) {
				from, to := settingValue(text[m[2]:m[3]], text[m[4]:m[5]], text[m[1]:])
				return m[1] + from, m[1] + to
			})
		}
	}
	return text
}

// maskSpans masks the span that each match leads to, unless it is empty.
func maskSpans(text string, pattern *regexp.Regexp, span func(match []int) (from, to int)) string {
	var masked strings.Builder
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if from, to := span(match); from >= done && to > from {
			masked.WriteString(text[done:from] + Masked)
			done = to
		}
	}
	return masked.String() + text[done:]
}

// settingValue returns where in rest a credential is. The less the text looks
// like a setting, the more its value must look like one.
func settingValue(name, separator, rest string) (from, to int) {
	m := value().FindStringSubmatchIndex(rest)
	if m == nil {
		return 0, 0
	}
	from, to = max(m[2], m[4], m[6]), m[1]
	quoted, word := from > 0, rest[from:to]
	line, _, _ := strings.Cut(rest[to:], "\n")
	lastWord := strings.TrimSpace(line) == "" && !strings.ContainsAny(word, "();")
	var isSetting bool
	switch sign := strings.Trim(separator, "\"' \t"); {
	case separator == "=":
		isSetting = true
	case sign == "": // "--password hunter2", but not "the --password option"
		isSetting = strings.HasPrefix(name, "-") && !strings.HasPrefix(word, "-") && (quoted || lastWord || strings.ContainsAny(word, "0123456789"))
	case strings.Contains(name, "/"), strings.EqualFold(name, "token") && !strings.ContainsAny(separator, `"'`) && !randomText().MatchString(word):
		// "/etc/passwd: denied" and "unexpected token: fi"
	default:
		isSetting = quoted || lastWord
	}
	if !isSetting || !Credential(name, word) {
		return 0, 0
	}
	return from, to
}
