package signin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// Signer proves a command's user to one server, by munge or else by auth/slurm.
type Signer struct {
	// HTTP reaches the server.
	HTTP *http.Client
	// MungeSocket is empty for munge's default.
	MungeSocket string

	mu      sync.Mutex
	methods *Methods
}

// Sign gives an outgoing request its credential.
func (s *Signer) Sign(r *http.Request, body []byte) error {
	methods := Methods{Munge: true}
	hasSack := HasSack(r.Context(), "")
	if hasSack {
		var err error
		if methods, err = s.askServer(r); err != nil {
			return err
		}
	}
	var err error
	if methods.Munge || methods.SlurmReader == 0 {
		if err = SignWithMunge(r, body, s.MungeSocket); err == nil {
			return nil
		}
	}
	why := "munge does not work here"
	if methods.SlurmReader != 0 {
		if err = SignWithSlurm(r, body, methods.SlurmReader); err == nil {
			return nil
		}
		why = "auth/slurm does not work for you here"
	} else if hasSack {
		why += "; the server takes auth/slurm's credentials only if it has sackd and signin.slurm"
	}
	return fmt.Errorf("cannot prove who you are: PERCH_TOKEN is not set, and %s\n  %w\n  an admin makes a token with: perch token --config FILE --user NAME", why, err)
}

// askServer asks r's server, once, which sign-in methods it accepts.
func (s *Signer) askServer(r *http.Request) (Methods, error) {
	const longest = 1 << 10
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.methods != nil {
		return *s.methods, nil
	}
	// Drop the values of r's context, or its tracer would record this call as r being sent.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	server, _, _ := strings.Cut(r.URL.String(), "/api/v1/")
	question, err := http.NewRequestWithContext(ctx, http.MethodGet, server+MethodsPath, nil)
	if err != nil {
		return Methods{}, err
	}
	answer, err := s.HTTP.Do(question)
	if err != nil {
		return Methods{}, err
	}
	defer answer.Body.Close()
	var methods Methods
	if answer.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(answer.Body, longest)).Decode(&methods) != nil {
		return Methods{Munge: true}, nil // the request itself will report any problem
	}
	s.methods = &methods
	return methods, nil
}
