package launcher

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// MakeFolder makes the private folder that a run's ranks and Perch share, and
// returns its absolute path. A requested folder must be new or empty. The
// default is in the working folder, named for the tool and the time.
func MakeFolder(asked, tool string) (dir string, err error) {
	if dir = asked; asked == "" {
		dir, err = os.MkdirTemp(".", FolderName(tool, "*"))
	} else {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("no folder for the run: %w\n  name a new one, which all nodes see, with --dir", err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return "", errors.Join(err, fmt.Errorf("%s is not empty, and a run needs a folder of its own\n  name a new one with --dir", dir))
	}
	if err := os.Chmod(dir, 0o700); err != nil { //nolint:gosec // a folder
		return "", fmt.Errorf("the run's folder cannot be made private: %w\n  name a new one with --dir", err)
	}
	return dir, nil
}

// FolderName returns the default name of the folder of a run that starts now.
func FolderName(tool, suffix string) string {
	return "perch-" + tool + "-" + time.Now().Format("20060102-150405") + "-" + suffix
}
