package slurm

import (
	"context"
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
