package preflight

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"perch/inspect/internal/agent/child"
	"perch/inspect/internal/agent/node"
)

// Hop is the outcome of one node's login to another.
type Hop struct {
	To string
	// Failure is what ssh said, with NODE for the other's name; empty if it worked.
	Failure string
}

// TrySSH logs in to the next node of the ring, as a launcher would: with no
// terminal to ask for a password or to accept a host key. So every node is
// tried once from each side, at a cost that does not grow with their number.
func TrySSH(ctx context.Context, here node.Node, ring []string) (Hop, error) {
	if len(ring) == 0 {
		return Hop{}, errors.New("there is no node to log in to")
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	hop := Hop{To: ring[(slices.Index(ring, here.Name)+1)%len(ring)]}
	in := here.WithoutRankVariables()
	in.Dir = "/"
	_, err := child.Output(ctx, in, "ssh", "-x", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "LogLevel=ERROR", "--", hop.To, "true")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		hop.Failure = "there is no ssh on PATH"
	case errors.Is(err, context.DeadlineExceeded):
		hop.Failure = "the login timed out"
	case err != nil:
		hop.Failure = strings.ReplaceAll(err.Error(), hop.To, "NODE")
	}
	return hop, nil
}

func sshAdvice(failure string) string {
	advice := "ask your site whether nodes may log in to each other"
	switch {
	case strings.Contains(failure, "Permission denied"):
		advice = "make a key with no passphrase (ssh-keygen), add its .pub to ~/.ssh/authorized_keys, and chmod go-w ~ ~/.ssh"
	case strings.Contains(failure, "Host key verification failed"):
		advice = "add the nodes' host keys to ~/.ssh/known_hosts (ssh-keyscan), in place of any old ones"
	}
	return advice + "; only launchers that use ssh need this, and srun does not"
}
