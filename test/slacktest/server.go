// Package slacktest is a strict stand-in for Slack on loopback. It enforces the
// documented limits, and fails the test for whatever breaks one. It shares no
// types with the client, so that it judges what is on the wire.
package slacktest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"perch/test/testcluster"
)

// The workspace's secrets, and the one channel to which the bot is invited.
const (
	BotToken      = "xoxb-bot-secret"
	AppToken      = "xapp-app-secret"
	SigningSecret = "signing-secret"
	AdminChannel  = "C01"
)

// User is a Slack account. Its direct messages are in the channel "D"+ID.
type User struct {
	ID, Email string
	// Foreign: of another workspace, and seen here only in shared channels.
	Foreign bool
}

// Fault is the answer to a call in place of the right one.
type Fault struct {
	Status     int
	RetryAfter int    // seconds
	Error      string // Slack's name for it
}

// Server is one workspace with Perch's app installed.
type Server struct {
	URL string // what slack.api_url is to be
	// Endpoint, if set, is where clicks are posted. Otherwise they go by the socket.
	Endpoint string

	t      testing.TB
	users  []User
	scopes []string

	stalled sync.RWMutex
	waiting atomic.Int32

	mu       sync.Mutex
	serial   int
	messages []*Message
	lastPost map[string]time.Time
	faults   map[string]Fault
	calls    map[string]int
	quietTil map[string]time.Time // by method, after a 429
	triggers map[string]bool
	dialogs  []dialog
	replies  map[string]*replyAddress
	sockets  []socket
}

// Start serves a workspace whose bot has these scopes, until t ends.
func Start(t testing.TB, scopes []string, users ...User) *Server {
	s := &Server{
		t: t, users: users, scopes: scopes, lastPost: map[string]time.Time{}, faults: map[string]Fault{}, calls: map[string]int{},
		quietTil: map[string]time.Time{}, triggers: map[string]bool{}, replies: map[string]*replyAddress{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/{method}", s.serveAPI)
	mux.HandleFunc("POST /respond/{id}", s.serveResponse)
	mux.HandleFunc("GET /link", s.serveSocket)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Cleanup(s.Disconnect)
	s.URL = server.URL + "/api/"
	return s
}

// Fail makes a method answer with a fault, until it is given the zero Fault.
func (s *Server) Fail(method string, f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[method] = f
}

// Stall keeps every call of the API waiting while during runs.
func (s *Server) Stall(during func()) {
	s.stalled.Lock()
	defer s.stalled.Unlock()
	during()
}

// Waiting counts the calls that Stall is holding up.
func (s *Server) Waiting() int { return int(s.waiting.Load()) }

// Calls counts the calls of a method, failed ones included.
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// Messages returns a channel's messages as they now read, oldest first.
func (s *Server) Messages(channel string) (all []Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		if m.Channel == channel {
			all = append(all, *m)
		}
	}
	return all
}

// Await returns the first message of a channel that has the text, once there is one.
func (s *Server) Await(channel, text string) (found Message) {
	s.t.Helper()
	testcluster.Eventually(s.t, fmt.Sprintf("%q in %s", text, channel), func() bool {
		all := s.Messages(channel)
		i := slices.IndexFunc(all, func(m Message) bool { return strings.Contains(m.String(), text) })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0 || s.t.Failed()
	})
	if s.t.Failed() {
		s.t.FailNow()
	}
	return found
}

func (s *Server) next(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%06d", prefix, s.serial)
}

type object = map[string]any

func refusal(name string) object { return object{"ok": false, "error": name} }

var scopeOf = map[string]string{
	"chat.postMessage": "chat:write", "chat.update": "chat:write", "conversations.open": "im:write",
	"users.info": "users:read", "users.lookupByEmail": "users:read.email",
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	s.waiting.Add(1)
	s.stalled.RLock()
	s.waiting.Add(-1)
	defer s.stalled.RUnlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	method := r.PathValue("method")
	s.calls[method]++
	if time.Now().Before(s.quietTil[method]) {
		s.t.Errorf("%s was called before its Retry-After had passed", method)
	}
	fault := s.faults[method]
	if fault.RetryAfter > 0 {
		s.quietTil[method] = time.Now().Add(time.Duration(fault.RetryAfter) * time.Second)
		w.Header().Set("Retry-After", fmt.Sprint(fault.RetryAfter))
	}
	if fault.Status != 0 {
		http.Error(w, "<html>trouble</html>", fault.Status)
		return
	}
	token, wanted := r.PostFormValue("token"), BotToken
	if bearer, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		token = bearer
	}
	if method == "apps.connections.open" {
		wanted = AppToken
	}
	var answer object
	switch scope := scopeOf[method]; {
	case fault.Error != "":
		answer = refusal(fault.Error)
	case token != wanted:
		answer = refusal("invalid_auth")
	case scope != "" && !slices.Contains(s.scopes, scope):
		answer = refusal("missing_scope")
	default:
		answer = s.call(method, r)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-OAuth-Scopes", strings.Join(s.scopes, ","))
	_ = json.NewEncoder(w).Encode(answer) // the caller may have been killed
}

func (s *Server) call(method string, r *http.Request) object {
	switch method {
	case "auth.test":
		return object{"ok": true, "user": "perch", "team": "Centre", "team_id": "T01", "user_id": "UBOT"}
	case "apps.connections.open":
		return object{"ok": true, "url": "ws://" + r.Host + "/link?ticket=ticket-secret"}
	case "users.info":
		return s.user("user_not_found", func(u User) bool { return u.ID == r.FormValue("user") })
	case "users.lookupByEmail":
		return s.user("users_not_found", func(u User) bool { return !u.Foreign && strings.EqualFold(u.Email, r.FormValue("email")) })
	case "conversations.open":
		if !s.hasChannel("D" + r.FormValue("users")) {
			return refusal("user_not_found")
		}
		return object{"ok": true, "channel": object{"id": "D" + r.FormValue("users")}}
	case "chat.postMessage":
		return s.post(r)
	case "chat.update":
		return s.update(r)
	case "views.open":
		return s.openDialog(r)
	}
	s.t.Errorf("a call of the unknown method %s", method)
	return refusal("unknown_method")
}

func (s *Server) user(missing string, is func(User) bool) object {
	i := slices.IndexFunc(s.users, is)
	if i < 0 {
		return refusal(missing)
	}
	return object{"ok": true, "user": object{"id": s.users[i].ID, "profile": object{"email": s.users[i].Email}}}
}

func (s *Server) hasChannel(id string) bool {
	return id == AdminChannel || slices.ContainsFunc(s.users, func(u User) bool { return "D"+u.ID == id })
}

func (s *Server) post(r *http.Request) object {
	channel := r.FormValue("channel")
	if !s.hasChannel(channel) {
		return refusal("channel_not_found")
	}
	if time.Since(s.lastPost[channel]) < time.Second {
		s.t.Errorf("two messages in %s within a second", channel)
	}
	s.lastPost[channel] = time.Now()
	m := &Message{Channel: channel, TS: s.next("1800000000.")}
	if !s.fill(m, r.FormValue("text"), []byte(r.FormValue("blocks"))) {
		return refusal("invalid_blocks")
	}
	s.messages = append(s.messages, m)
	return object{"ok": true, "channel": channel, "ts": m.TS}
}

func (s *Server) update(r *http.Request) object {
	m := s.find(r.FormValue("channel"), r.FormValue("ts"))
	if m == nil {
		return refusal("message_not_found")
	}
	if !s.fill(m, r.FormValue("text"), []byte(r.FormValue("blocks"))) {
		return refusal("invalid_blocks")
	}
	return object{"ok": true, "channel": m.Channel, "ts": m.TS}
}

func (s *Server) find(channel, ts string) *Message {
	if i := slices.IndexFunc(s.messages, func(m *Message) bool { return m.Channel == channel && m.TS == ts }); i >= 0 {
		return s.messages[i]
	}
	return nil
}

func (s *Server) fill(m *Message, text string, blocks []byte) bool {
	parsed, err := Parse(text, blocks)
	if err != nil {
		s.t.Errorf("Slack would refuse or misread this: %v\n%s", err, blocks)
		return false
	}
	m.blocks = parsed.blocks
	return true
}
