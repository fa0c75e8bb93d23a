package database

import (
	"os"
	"sync"
)

// drafts holds the paths of this process's temporary copies of a database, each
// of which has the signing key.
var drafts sync.Map

// draft notes such a file or folder, and returns what removes it.
func draft(path string) (remove func() error) {
	drafts.Store(path, true)
	return func() error {
		defer drafts.Delete(path)
		return os.RemoveAll(path)
	}
}

// RemoveDrafts is for a process that is about to exit in the middle of a backup or a restore.
func RemoveDrafts() {
	for path := range drafts.Range {
		os.RemoveAll(path.(string))
	}
}
