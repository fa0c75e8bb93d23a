package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"perch/api/client"
	"perch/test/testcluster"
)

// attemptLimit is a little more than a server waits for a hung scheduler, before and after a change.
const attemptLimit = 11 * time.Second

// errNoAnswer is an error that the client does not retry itself. Its pauses are too long
// for a test.
var errNoAnswer = errors.New("no answer")

// balancer sends each attempt to a random replica, and checks every 5xx answer.
type balancer struct {
	replicas []*replica
	// changes receives when a change is sent, if someone waits for that.
	changes                        chan struct{}
	attempts, broken, databaseDown atomic.Int64

	mu         sync.Mutex
	unexpected []string
}

func (b *balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Host = strings.TrimPrefix(b.replicas[rand.IntN(len(b.replicas))].url, "http://")
	if b.attempts.Add(1); request.Method != http.MethodGet {
		select {
		case b.changes <- struct{}{}:
		default:
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		b.broken.Add(1)
		return nil, errNoAnswer
	}
	if response.StatusCode < http.StatusInternalServerError {
		return response, nil
	}
	defer response.Body.Close()
	var problem client.Problem
	switch unavailable := response.StatusCode == http.StatusServiceUnavailable; {
	case json.NewDecoder(response.Body).Decode(&problem) != nil: // it was killed half-way
	case unavailable && problem.Code == "scheduler_unavailable":
	case unavailable && problem.Code == "database_unavailable" && response.Header.Get("Retry-After") != "":
		b.databaseDown.Add(1)
	default:
		b.mu.Lock()
		defer b.mu.Unlock()
		b.unexpected = append(b.unexpected, fmt.Sprintf("%s %s: %+v", request.Method, request.URL.Path, problem))
	}
	return nil, errNoAnswer
}

// retry repeats a call under one idempotency key until a server accepts or refuses it.
func retry[T any](key string, call func(context.Context) (T, error)) (T, error) {
	deadline := time.Now().Add(2 * testcluster.Patience)
	for {
		ctx, cancel := context.WithTimeout(client.WithIdempotencyKey(context.Background(), key), attemptLimit)
		result, err := call(ctx)
		cancel()
		if _, refused := errors.AsType[*client.Problem](err); err == nil || refused || time.Now().After(deadline) {
			return result, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
