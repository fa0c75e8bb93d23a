package broker

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"perch/internal/text/span"
)

// Limits on what people send, whatever the site's policy.
const (
	maxNodes   = 1_000_000
	maxLength  = 366 * span.Day
	maxAhead   = 3660 * span.Day
	maxUsers   = 200 // of one reservation
	maxMembers = 10_000
	maxName    = 64   // bytes
	maxText    = 2000 // characters
)

// No name begins with a sign or holds a comma: schedulers read those as syntax.
var (
	accountName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`)
	handleName  = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]*$`)
)

func isAccountName(name string) bool { return len(name) <= maxName && accountName.MatchString(name) }

// CheckUser refuses what cannot be the name of a Unix account.
func CheckUser(name string) error {
	if !isAccountName(name) {
		return invalid("%.80q is not a user name", name).hint("give one Unix account for each: letters, digits and _.@-, not beginning with a sign")
	}
	return nil
}

// cleanUsers returns the names sorted, each once.
func cleanUsers(names []string, limit int) ([]string, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > limit {
		return nil, invalid("%d users are more than the limit of %d", len(names), limit)
	}
	for _, name := range names {
		if err := CheckUser(name); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// checkCase refuses an added name that differs from another only in case.
func checkCase(have, added []string) error {
	spelling := map[string]string{}
	for _, name := range without(have, added) {
		spelling[strings.ToLower(name)] = name
	}
	for _, name := range added {
		if other, taken := spelling[strings.ToLower(name)]; taken && other != name {
			return invalid("%s and %s differ only in case", name, other).hint("give each account once, spelled as on the cluster")
		}
		spelling[strings.ToLower(name)] = name
	}
	return nil
}

// checkAccounts refuses a name that has no Unix account.
func (b *Broker) checkAccounts(ctx context.Context, names []string) error {
	for _, name := range names {
		if exists, err := b.hasAccount(ctx, name); err != nil {
			return fmt.Errorf("look up the account %s: %w", name, err)
		} else if !exists {
			return invalid("there is no account %s", name).hint("check the spelling, and its case")
		}
	}
	return nil
}

// cleanHandle folds case, as Slurm does for accounts.
func cleanHandle(handle string) (string, error) {
	clean := strings.ToLower(strings.TrimSpace(handle))
	if len(clean) > maxName || !handleName.MatchString(clean) {
		return "", invalid("%.80q is not a project handle", handle).hint("use up to 64 letters, digits and _.-, beginning with a letter or digit")
	}
	return clean, nil
}

// checkText refuses what is too long, or what PostgreSQL cannot store.
func checkText(what, text string) error {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return invalid("the %s is not UTF-8 text", what)
	}
	if n := utf8.RuneCountInString(text); n > maxText {
		return invalid("the %s has %d characters, and the limit is %d", what, n, maxText).hint("shorten it")
	}
	return nil
}

func needReason(text, why string) error {
	if strings.TrimSpace(text) == "" {
		return invalid("a reason is needed: %s", why)
	}
	return checkText("reason", text)
}

// storable makes text from outside, such as a job's name, fit to be kept.
func storable(text string) string {
	if len(text) > maxText {
		text = text[:maxText]
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\ufffd")
}

func checkProgram(program string) error {
	if program != "" && !path.IsAbs(program) && !strings.HasPrefix(program, "~/") {
		return invalid("the program %.80q must be given by its full path or from ~/, since it is checked on the nodes", program)
	}
	return checkText("program", program)
}

// checkShape refuses terms that no policy could allow.
func (t *txn) checkShape(r *record) error {
	switch length := r.End.Sub(r.Start); {
	case r.Nodes < 1 || r.Nodes > maxNodes:
		return invalid("the number of nodes must be from 1 to %d, not %d", maxNodes, r.Nodes)
	case r.Start.After(t.now.Add(maxAhead)):
		return invalid("the start, %s, is more than ten years away", t.policy.Moment(r.Start)).hint("check the year")
	case length < time.Second:
		return invalid("the end, %s, must be after the start, %s", t.policy.Moment(r.End), t.policy.Moment(r.Start))
	case length > maxLength:
		return invalid("a reservation can last at most %s", span.Words(maxLength))
	}
	return nil
}
