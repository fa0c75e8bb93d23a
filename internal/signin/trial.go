package signin

import "context"

// TryMunge makes a credential and reads it back, as a client and the server
// would. An empty socket is munge's default.
func TryMunge(ctx context.Context, socket string) error {
	credential, err := runMunge(ctx, "munge", socket, nil)
	if err == nil {
		_, err = runMunge(ctx, "unmunge", socket, credential)
	}
	return err
}
