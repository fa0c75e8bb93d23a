// Package accounts knows the Unix accounts behind users' names: whether each is
// still open, and still the same person's. It never revokes anything by itself,
// since a directory that is down looks just like an account that is closed.
package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// memory is how long an answer of the directory is used again.
	memory = 5 * time.Second
	// lookUpLimit bounds one getent, which may wait for LDAP.
	lookUpLimit = 10 * time.Second
	// batchSize is how many accounts a slow directory finds within that limit.
	batchSize = 100
)

// entry is a line of the passwd database. The zero value is no account.
type entry struct {
	name string
	uid  int64
	// hasShell is false for nologin and its like, by which sites close accounts.
	hasShell bool
}

// getent returns the accounts that have these names or uids. Without cgo, os/user
// would miss those that come from LDAP or SSSD.
func getent(ctx context.Context, keys ...string) ([]entry, error) {
	const someNotFound = 2
	output, err := ask(ctx, someNotFound, "getent", append([]string{"passwd", "--"}, keys...)...)
	if err != nil {
		return nil, err
	}
	return parsePasswd(output)
}

// ask runs a tool that reads the directory. Its exit status notFound is no error.
func ask(ctx context.Context, notFound int, tool string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpLimit)
	defer cancel()
	program, err := exec.LookPath(tool)
	if err != nil {
		program = "/usr/bin/" + tool // a PATH of only the scheduler's commands must not lock everyone out
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != notFound) {
		return "", fmt.Errorf("%s %s: %w", tool, args[0], err)
	}
	return string(output), nil
}

func parsePasswd(text string) (entries []entry, err error) {
	const leastFields = 7
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		if len(fields) < leastFields || fields[0] == "" {
			return nil, errors.New("getent passwd printed a line that is no account")
		}
		uid, err := strconv.ParseUint(fields[2], 10, 32)
		if err != nil {
			return nil, fmt.Errorf("getent passwd printed no uid for %.80q", fields[0])
		}
		shell := path.Base(fields[len(fields)-1])
		entries = append(entries, entry{fields[0], int64(uid), shell != "nologin" && shell != "false"})
	}
	return entries, nil
}

// byName is getent for names. Some sites name accounts by number, which getent
// takes for a uid, whereas id tries it as a name first.
func byName(ctx context.Context, names ...string) ([]entry, error) {
	keys := slices.Clone(names)
	for i, name := range names {
		if name == "" || strings.Trim(name, "0123456789") != "" {
			continue
		}
		const noSuchUser = 1
		uid, err := ask(ctx, noSuchUser, "id", "-u", "--", name)
		if err != nil {
			return nil, err
		}
		keys[i] = cmp.Or(strings.TrimSpace(uid), name)
	}
	return getent(ctx, keys...)
}

// lookUp returns the accounts that have exactly these names. Some directories ignore case.
func lookUp(ctx context.Context, names []string) (map[string]entry, error) {
	found := map[string]entry{}
	for some := range slices.Chunk(names, batchSize) {
		entries, err := byName(ctx, some...)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if slices.Contains(some, e.name) {
				found[e.name] = e
			}
		}
	}
	return found, nil
}

// Missing returns those of the names that are no Unix account.
func Missing(ctx context.Context, names []string) ([]string, error) {
	found, err := lookUp(ctx, names)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return found[name].name != "" }), nil
}

// recent spares the directory a question for each request.
var recent struct {
	sync.Mutex
	entries map[string]entry
	since   time.Time
	// edited is the time of /etc/passwd, whose changes count at once.
	edited time.Time
}

// recall returns the account with a name, from an answer no older than memory.
func recall(ctx context.Context, name string) (entry, error) {
	return remember(name, func() ([]entry, error) { return byName(ctx, name) })
}

func remember(key string, find func() ([]entry, error)) (entry, error) {
	var edited time.Time
	if info, err := os.Stat("/etc/passwd"); err == nil {
		edited = info.ModTime()
	}
	recent.Lock()
	if time.Since(recent.since) > memory || !edited.Equal(recent.edited) {
		recent.entries, recent.since, recent.edited = map[string]entry{}, time.Now(), edited
	}
	entries := recent.entries
	e, known := entries[key]
	recent.Unlock()
	if known {
		return e, nil
	}
	found, err := find()
	if len(found) == 0 {
		return entry{}, err
	}
	recent.Lock()
	defer recent.Unlock()
	entries[key] = found[0]
	return found[0], nil
}

// Exists reports whether name is a Unix account.
func Exists(ctx context.Context, name string) (bool, error) {
	e, err := recall(ctx, name)
	return e.name == name && name != "", err
}

// NameOf returns the name of the account with a uid, or "" if there is none.
func NameOf(ctx context.Context, uid uint32) (string, error) {
	number := strconv.FormatUint(uint64(uid), 10)
	e, err := remember("uid:"+number, func() ([]entry, error) { return getent(ctx, number) })
	if err != nil {
		return "", unreachable(err)
	}
	return e.name, nil
}
