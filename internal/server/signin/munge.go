package signin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
)

// maxCredential is several times the size of a munge credential that carries a claim.
const maxCredential = 4096

// SignWithMunge gives an outgoing request a credential that proves this
// process's user for that request alone. An empty socket is munge's default.
func SignWithMunge(r *http.Request, body []byte, socket string) error {
	payload, err := claimFor(r, body)
	if err != nil {
		return err
	}
	credential, err := runMunge(r.Context(), "munge", socket, payload, "--ttl", strconv.Itoa(int(credentialLife.Seconds())))
	if err != nil {
		return err
	}
	r.Header.Set("Authorization", "Munge "+string(bytes.TrimSpace(credential)))
	return nil
}

// unmunge returns a credential's maker and payload.
func (g *Gate) unmunge(ctx context.Context, credential string) (uint32, []byte, error) {
	// unmunge exits with a munge_err_t. From EMUNGE_BAD_CRED on, the fault is
	// the credential's.
	const firstCredentialFault = 8
	if !g.config.Munge {
		return 0, nil, refuse("this server does not accept munge credentials: set PERCH_TOKEN")
	}
	if len(credential) > maxCredential || !strings.HasPrefix(credential, "MUNGE:") {
		return 0, nil, refuse("that is not a munge credential")
	}
	output, err := runMunge(ctx, "unmunge", g.config.MungeSocket, []byte(credential), "--numeric", "--keys", "UID")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() >= firstCredentialFault {
		return 0, nil, refuse("munge refuses the credential (%s): do both hosts have the same munge key, and the same time?", mungeFault(exit))
	}
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %w", ErrMungeDown, err)
	}
	metadata, payload, _ := bytes.Cut(output, []byte("\n\n"))
	var uid uint32
	if _, err := fmt.Sscanf(string(metadata), "UID: %d", &uid); err != nil {
		return 0, nil, fmt.Errorf("unmunge printed no uid: %w", err)
	}
	return uid, payload, nil
}

// ErrMungeDown says that the server's own munged cannot be asked.
var ErrMungeDown = errors.New("the server cannot check munge credentials")

func mungeFault(exit *exec.ExitError) string {
	faults := map[int]string{15: "it has expired", 16: "it is from the future", 17: "it has been used before"}
	if fault, ok := faults[exit.ExitCode()]; ok {
		return fault
	}
	return "it is invalid"
}

func runMunge(ctx context.Context, tool, socket string, input []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	if socket != "" {
		args = append(args, "--socket", socket)
	}
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s (%w)", bytes.TrimSpace(exit.Stderr), err)
	}
	return output, err
}
