package slurm

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// MungeSocket returns the socket at which Slurm asks munged, or "" for munge's default.
func (c *Cluster) MungeSocket(ctx context.Context) (string, error) {
	settings, err := c.settings(ctx)
	for option := range strings.SplitSeq(settings["AuthInfo"], ",") {
		// A bare path is the older way to write it.
		if path := strings.TrimPrefix(option, "socket="); strings.HasPrefix(path, "/") {
			return path, err
		}
	}
	return "", err
}

// SackSockets lists where Slurm's own commands look for a daemon of auth/slurm.
func SackSockets() []string {
	if socket := os.Getenv("SLURM_SACK_SOCKET"); socket != "" {
		return []string{socket}
	}
	sockets := []string{"/run/slurm/sack.socket", "/run/slurmctld/sack.socket", "/run/slurmdbd/sack.socket"}
	// A host of several clusters has a socket for each, and must be told which.
	if named, _ := filepath.Glob("/run/slurm-*/sack.socket"); len(named) == 1 {
		sockets = append(sockets, named...)
	}
	return sockets
}
