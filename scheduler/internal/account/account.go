// Package account names Unix accounts.
package account

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
)

var names sync.Map

// Name returns the name of a uid, or its number if it has none. It asks getent
// too, since without cgo os/user misses LDAP's accounts.
func Name(uid int) string {
	if name, known := names.Load(uid); known {
		return name.(string)
	}
	name := strconv.Itoa(uid)
	if u, err := user.LookupId(name); err == nil {
		name = u.Username
	} else if entry, err := exec.Command("getent", "passwd", name).Output(); err == nil {
		name, _, _ = strings.Cut(string(entry), ":")
	} else {
		return name // the directory may only be out of reach
	}
	names.Store(uid, name)
	return name
}

// Mine returns the name of the user who runs this process.
func Mine() string { return Name(os.Getuid()) }
