package signin

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ErrNoAccount says that the system knows no such user.
var ErrNoAccount = errors.New("no such Unix account")

const (
	// accountMemory is how long a uid that was given to someone else may still
	// be taken for its last owner.
	accountMemory = time.Minute
	// toolLimit bounds getent and munge, which wait for daemons.
	toolLimit = 10 * time.Second
)

// HasAccount reports whether name is a Unix account.
func HasAccount(ctx context.Context, name string) (bool, error) {
	found, err := getent(ctx, name)
	if errors.Is(err, ErrNoAccount) {
		return false, nil
	}
	return found == name, err
}

// getent returns the name of the account with this name or uid. Without cgo,
// os/user would miss those that come from LDAP or SSSD.
func getent(ctx context.Context, key string) (string, error) {
	const notFound = 2
	ctx, cancel := context.WithTimeout(ctx, toolLimit)
	defer cancel()
	entry, err := exec.CommandContext(ctx, "getent", "passwd", "--", key).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == notFound {
		return "", ErrNoAccount
	}
	if err != nil {
		return "", fmt.Errorf("getent passwd %s: %w", key, err)
	}
	name, _, _ := strings.Cut(string(entry), ":")
	return name, nil
}

// accounts turns uids into names, and remembers them briefly.
type accounts struct {
	mu    sync.Mutex
	names map[uint32]string
	since time.Time
}

func (a *accounts) nameOf(ctx context.Context, uid uint32, now time.Time) (string, error) {
	a.mu.Lock()
	if a.names == nil || now.Sub(a.since).Abs() > accountMemory {
		a.names, a.since = map[uint32]string{}, now
	}
	name, known := a.names[uid]
	a.mu.Unlock()
	if known {
		return name, nil
	}

	name, err := getent(ctx, strconv.FormatUint(uint64(uid), 10))
	if errors.Is(err, ErrNoAccount) {
		return "", refuse("uid %d has no Unix account on the server", uid)
	}
	if err != nil {
		return "", err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.names[uid] = name
	return name, nil
}
