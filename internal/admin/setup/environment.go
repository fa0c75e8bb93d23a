package setup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"perch/scheduler/schedulers"
)

// EnterOwnerEnvironment gives a process that sudo has started the variables of
// EnvironmentFile. They choose what is run as a job's owner, so they come from a
// root-owned file and not from the server. Its PATH goes before sudo's.
func EnterOwnerEnvironment() error {
	if os.Getenv("SUDO_UID") == "" {
		return nil
	}
	pairs, err := readEnvironment(EnvironmentFile)
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if name == "PATH" {
			value = strings.Trim(value+":"+os.Getenv("PATH"), ":")
		}
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// readEnvironment returns a file's NAME=VALUE pairs, and none if there is no file.
func readEnvironment(path string) ([]string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w\n  every user must be able to read it: sudo chmod 644 %s", err, path)
	}
	defer file.Close()
	var info syscall.Stat_t
	if err := syscall.Fstat(int(file.Fd()), &info); err != nil {
		return nil, err
	}
	if info.Uid != 0 || info.Mode&0o022 != 0 {
		return nil, fmt.Errorf("%s chooses what is run as a job's owner, so only root may be able to change it\n  sudo chown root %[1]s; sudo chmod 644 %[1]s", path)
	}
	content, err := io.ReadAll(file)
	return schedulers.ParseEnvironment(string(content)), err
}

// MissingEnvironment returns the lines that EnvironmentFile lacks for an
// inspection under sudo to have these NAME=VALUE pairs.
func MissingEnvironment(wanted []string) ([]string, error) {
	have, err := readEnvironment(EnvironmentFile)
	var missing []string
	for _, pair := range wanted {
		if !slices.Contains(have, pair) {
			missing = append(missing, schedulers.EnvironmentLine(pair))
		}
	}
	return missing, err
}
