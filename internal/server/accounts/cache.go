package accounts

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"perch/internal/host/account"
)

// cacheLife is how long a directory look-up is cached.
const cacheLife = 5 * time.Second

// cache avoids a directory look-up for each request.
var cache struct {
	sync.Mutex
	accounts map[string]account.Account
	since    time.Time
	// edited is the modification time of /etc/passwd, whose changes count at once.
	edited time.Time
}

// cached returns find's result, cached for up to cacheLife. A missing account is never cached.
func cached(key string, find func() (account.Account, error)) (account.Account, error) {
	var edited time.Time
	if info, err := os.Stat("/etc/passwd"); err == nil {
		edited = info.ModTime()
	}
	cache.Lock()
	if time.Since(cache.since) > cacheLife || !edited.Equal(cache.edited) {
		cache.accounts, cache.since, cache.edited = map[string]account.Account{}, time.Now(), edited
	}
	accounts := cache.accounts
	found, known := accounts[key]
	cache.Unlock()
	if known {
		return found, nil
	}
	found, err := find()
	if found.Name == "" {
		return found, err
	}
	cache.Lock()
	defer cache.Unlock()
	accounts[key] = found
	return found, nil
}

func byName(ctx context.Context, name string) (account.Account, error) {
	return cached(name, func() (account.Account, error) { return account.ByName(ctx, name) })
}

// Exists reports whether name is a Unix account.
func Exists(ctx context.Context, name string) (bool, error) {
	found, err := byName(ctx, name)
	return found.Name == name && name != "", err
}

// NameOf returns the name of the account with a uid, or "" if there is none.
func NameOf(ctx context.Context, uid uint32) (string, error) {
	found, err := cached(fmt.Sprint("uid:", uid), func() (account.Account, error) { return account.ByUID(ctx, uid) })
	if err != nil {
		return "", unreachable(err)
	}
	return found.Name, nil
}
