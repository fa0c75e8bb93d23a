package testserver

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync"

	"perch/test/testcluster"
)

var added struct {
	sync.Mutex
	count int
}

// AddAccounts gives those of the names that have none a Unix account without a
// home, in the isolation's own /etc.
func AddAccounts(t testcluster.T, names ...string) {
	t.Helper()
	testcluster.Accounts(t, 0) // which insists on the isolation
	added.Lock()
	defer added.Unlock()
	for _, name := range names {
		if _, err := user.Lookup(name); err == nil {
			continue
		}
		passwd, err := os.OpenFile("/etc/passwd", os.O_APPEND|os.O_WRONLY, 0)
		if err == nil {
			added.count++
			_, err = fmt.Fprintf(passwd, "%s:x:%d:%[2]d::/:/bin/sh\n", name, 60100+added.count)
			err = errors.Join(err, passwd.Close())
		}
		if err != nil {
			t.Fatalf("add the account %s: %v", name, err)
		}
	}
}
