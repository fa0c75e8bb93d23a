package signin

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

const (
	mungeScheme = "munge"
	// mungeLife allows for the difference between two nodes' clocks.
	mungeLife = 2 * time.Minute
	// nonceMemory outlasts any credential: munged caps their life at an hour,
	// either side of the time of encoding.
	nonceMemory = 3 * time.Hour
	// maxCredential is several times the size of one that carries a claim.
	maxCredential = 4096
	// maxDecoders bounds the processes that strangers can make the server start.
	maxDecoders = 8
)

// claim is the payload of a credential. It names the server that the client
// meant to call and the very request, so whoever else receives the credential
// (any Slurm daemon, or a false server) can do nothing else with it.
type claim struct {
	Audience string `json:"perch"`
	Request  []byte `json:"request"`
	Nonce    string `json:"nonce"`
}

// usedNonce keeps a credential from working twice. munged does that too, but
// only on one host and until it restarts.
type usedNonce struct {
	Nonce  string    `gorm:"primaryKey"`
	UsedAt time.Time `gorm:"serializer:epoch"`
}

// Audience is the host and port of a server's URL, as credentials name it.
func Audience(server *url.URL) string {
	port := server.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[server.Scheme]
	}
	return net.JoinHostPort(strings.ToLower(server.Hostname()), port)
}

// digest leaves out what comes before /api/, which a proxy may strip.
func digest(r *http.Request, body []byte) []byte {
	_, target, _ := strings.Cut(r.URL.RequestURI(), "/api/")
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %s\n%s", r.Method, target, body)
	return sum.Sum(nil)
}

// SignWithMunge gives an outgoing request a credential that proves this
// process's user for that request alone. An empty socket is munge's default.
func SignWithMunge(r *http.Request, body []byte, socket string) error {
	payload, err := json.Marshal(claim{Audience: Audience(r.URL), Request: digest(r, body), Nonce: rand.Text()})
	if err != nil {
		return err
	}
	credential, err := runMunge(r.Context(), "munge", socket, payload, "--ttl", strconv.Itoa(int(mungeLife.Seconds())))
	if err != nil {
		return err
	}
	r.Header.Set("Authorization", "Munge "+string(bytes.TrimSpace(credential)))
	return nil
}

func (g *Gate) byMunge(r *http.Request, readBody func() ([]byte, error), credential string) (Identity, error) {
	if !g.config.Munge {
		return Identity{}, refuse("this server does not accept munge credentials: set PERCH_TOKEN")
	}
	uid, payload, err := g.unmunge(r.Context(), credential)
	if err != nil {
		return Identity{}, err
	}
	var claimed claim
	if json.Unmarshal(payload, &claimed) != nil || claimed.Nonce == "" {
		return Identity{}, refuse("the munge credential was not made for Perch")
	}
	if !slices.Contains(g.hosts, claimed.Audience) {
		return Identity{}, refuse("the munge credential is for %s, but this server is %s: correct PERCH_URL, or the server's url setting",
			claimed.Audience, strings.Join(g.hosts, " or "))
	}
	body, err := readBody()
	if err != nil {
		return Identity{}, err
	}
	if !bytes.Equal(claimed.Request, digest(r, body)) {
		return Identity{}, refuse("the munge credential was made for another request")
	}
	if err := g.spend(r.Context(), claimed.Nonce); err != nil {
		return Identity{}, err
	}
	user, err := g.accounts.nameOf(r.Context(), uid, g.now())
	return Identity{User: user, Method: ByMunge}, err
}

func (g *Gate) spend(ctx context.Context, nonce string) error {
	now := g.now()
	return g.db.Write(ctx, func(tx *gorm.DB) error {
		stored := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&usedNonce{Nonce: nonce, UsedAt: now})
		if stored.Error != nil {
			return stored.Error
		}
		if stored.RowsAffected == 0 {
			return refuse("the munge credential has been used before")
		}
		return tx.Where("used_at < ?", now.Add(-nonceMemory).Unix()).Delete(&usedNonce{}).Error
	})
}

// unmunge returns a credential's maker and payload.
func (g *Gate) unmunge(ctx context.Context, credential string) (uint32, []byte, error) {
	// unmunge exits with a munge_err_t. From EMUNGE_BAD_CRED on, the fault is
	// the credential's.
	const firstCredentialFault = 8
	if len(credential) > maxCredential || !strings.HasPrefix(credential, "MUNGE:") {
		return 0, nil, refuse("that is not a munge credential")
	}
	select {
	case g.decoding <- struct{}{}:
		defer func() { <-g.decoding }()
	case <-ctx.Done():
		return 0, nil, ctx.Err()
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
	ctx, cancel := context.WithTimeout(ctx, toolLimit)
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
