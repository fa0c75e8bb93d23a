package triage

import (
	"regexp"
	"slices"
	"strings"
)

// hit is one match of a rule, with the lines that continue it.
type hit struct {
	rule   *rule
	source int
	lines  []Line
	// leadUp holds the lines just above that no rule explains.
	leadUp []Line
	fields
	// warning is set if the line calls the fault a warning, or says that the program goes on.
	warning bool
	// isError is set if it calls the fault an error.
	isError bool
	shape   uint64
	// pending holds the rule's "then" patterns that have not yet matched.
	pending []*pattern
}

// event is all the hits of one rule in one source that have the same exit status.
type event struct {
	hit    // the first
	status Status
	count  int
	// repeats counts the lines that differ from the first only in their numbers.
	repeats int
	// routine is set if the last line repeats the one before, as progress does.
	routine   bool
	lastShape uint64
	lastLine  int
	spans     []span
	nodes     []string
}

// warningPattern matches the words with which a program says that it continues.
var warningPattern = regexp.MustCompile(`(?i)(?:^|[^\w/.-])(?:\w*warning|warn|info|note|notice|debug|hint|tip)(?:[^\w/.-]|$)|` +
	`\b(?:retrying|will retry|ignor(?:ed|ing)|fall(?:ing|s)? ?back|continuing|skipping|non-?fatal|harmless|optional|using (?:the |built-in )?defaults?|starting from scratch|to avoid)\b`)

var errorPattern = regexp.MustCompile(`(?i)error|fatal|abort|fail|severe|exception|what\(\)|forrtl`)

func newHit(p *pattern, match []string, message string, labels fields) *hit {
	h := &hit{rule: p.rule, pending: slices.Clone(p.rule.then)}
	h.capture(p.regexp, match)
	role := p.rule.Role
	if !p.rule.Remote {
		if h.rank == "" {
			h.rank = labels.rank
		}
		if h.node == "" {
			h.node = labels.node
		}
		if role.reportsOwnFault() {
			for _, named := range mention.FindAllStringSubmatch(message, -1) {
				h.capture(mention, named)
			}
		}
	}
	if role.reportsOwnFault() {
		h.warning = warningPattern.MatchString(strings.Replace(message, match[0], " ", 1))
	}
	h.isError = (role == roleSuspect || role == roleClue) && errorPattern.MatchString(message)
	return h
}

func (s *event) line() int { return s.lines[0].Number }

func (s *event) is(r role) bool { return s.rule.Role == r && !s.warning }

func (s *event) cause() string {
	if s.rule.Role == roleDeath {
		return s.status.cause
	}
	return s.rule.Cause
}

// fatal reports whether the event by itself proves its cause.
func (s *event) fatal() bool { return s.is(roleCause) || (s.is(roleDeath) && s.status.certain) }

func (s *event) died() bool { return s.is(roleDeath) && !s.status.success }

func (s *event) gaveUp() bool { return s.is(roleFailure) || s.is(roleComplaint) }

// failed reports whether the event shows that something failed, for whatever cause.
func (s *event) failed() bool {
	return s.died() || s.is(roleCause) || s.is(roleSymptom) || s.gaveUp() || s.is(roleCleanup)
}

func (s *event) suspect() bool {
	return s.rule.Role == roleSuspect || (s.warning && s.rule.Role.namesCause())
}

// before reports whether s is known to precede other. Files have no common order.
func (s *event) before(other *event) bool {
	return s.source == other.source && s.line() < other.line()
}
