package database

import (
	"os"
	"sync"
)

// temporaries holds the paths of this process's temporary copies of a database,
// which contain the signing key.
var temporaries sync.Map

// trackTemporary records a temporary file or folder, and returns a function that removes it.
func trackTemporary(path string) (remove func() error) {
	temporaries.Store(path, true)
	return func() error {
		defer temporaries.Delete(path)
		return os.RemoveAll(path)
	}
}

// RemoveTemporaries is for a process that is about to exit in the middle of a backup or a restore.
func RemoveTemporaries() {
	for path := range temporaries.Range {
		os.RemoveAll(path.(string))
	}
}
