package signin

import (
	"context"
	"errors"
)

// TryMunge makes a credential and reads it back, as a client and the server
// would. An empty socket is munge's default.
func TryMunge(ctx context.Context, socket string) error {
	credential, err := runMunge(ctx, "munge", socket, nil)
	if err == nil {
		_, err = runMunge(ctx, "unmunge", socket, credential)
	}
	return err
}

// TrySlurm does the same with a credential of auth/slurm. An empty socket tries the usual paths.
func TrySlurm(ctx context.Context, socket string) error {
	credential, err := sackSign(ctx, socket, ownReader(), []byte("perch"))
	if err != nil {
		return err
	}
	if genuine, err := sackAccepts(ctx, socket, credential); genuine || err != nil {
		return err
	}
	return errors.New("sackd refuses its own credential: see its log")
}
