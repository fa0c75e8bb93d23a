package node

import (
	"os"
	"path/filepath"
)

// OwnRank returns the rank that a launcher gave this process, and the size of
// the launch, or 0 if that is unknown. With no launcher it is rank 0 of 1.
func OwnRank() (rank, size int) {
	rank, size, numbered := Process{Environment: Environment{Env: os.Environ()}}.number()
	if !numbered {
		return 0, 1
	}
	return rank, size
}

// StartsOthers reports whether a command is a launcher, a shell or the like.
func StartsOthers(command string) bool {
	name := filepath.Base(command)
	return launchers.MatchString(name) || wrappers.MatchString(name)
}
