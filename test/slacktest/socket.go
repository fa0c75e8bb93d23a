package slacktest

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"

	"perch/test/testcluster"
)

// socket is a Socket Mode connection. The Server's lock guards it, and its writes.
type socket struct {
	conn *websocket.Conn
	acks map[string]json.RawMessage
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	acks := map[string]json.RawMessage{}
	s.mu.Lock()
	s.sockets = append(s.sockets, socket{conn, acks})
	err = conn.WriteJSON(object{"type": "hello", "num_connections": len(s.sockets)})
	s.mu.Unlock()
	go ping(conn)
	for err == nil {
		var ack struct {
			EnvelopeID string `json:"envelope_id"`
			Payload    json.RawMessage
		}
		err = conn.ReadJSON(&ack)
		s.mu.Lock()
		if acks[ack.EnvelopeID] = ack.Payload; err != nil {
			s.sockets = slices.DeleteFunc(s.sockets, func(open socket) bool { return open.conn == conn })
		}
		s.mu.Unlock()
	}
}

// ping keeps the client from taking the connection for dead, until it is closed.
func ping(conn *websocket.Conn) {
	for conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Minute)) == nil {
		time.Sleep(time.Second)
	}
}

// Connections counts the Socket Mode connections.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sockets)
}

// Disconnect drops the Socket Mode connections without a word.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.sockets {
		open.conn.Close()
	}
	s.sockets = nil
}

// Refresh asks the client to connect anew, as Slack does every few hours.
func (s *Server) Refresh() {
	s.t.Helper()
	s.write(object{"type": "disconnect", "reason": "refresh_requested"}, true)
}

// write waits for a connection, and returns where its acknowledgements go. Slack
// sends each message to any one connection; here they take turns.
func (s *Server) write(message object, last bool) (acks map[string]json.RawMessage) {
	s.t.Helper()
	testcluster.Eventually(s.t, "a Socket Mode connection", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.sockets) == 0 || s.sockets[0].conn.WriteJSON(message) != nil {
			return false
		}
		used := s.sockets[0]
		if acks, s.sockets = used.acks, s.sockets[1:]; !last {
			s.sockets = append(s.sockets, used)
		}
		return true
	})
	return acks
}

func (s *Server) sendEnvelope(e Event) string {
	s.t.Helper()
	s.mu.Lock()
	id := s.next("envelope-")
	s.mu.Unlock()
	envelope := object{"envelope_id": id, "type": "interactive", "payload": e.payload, "accepts_response_payload": true}
	if e.command != nil {
		payload := object{}
		for name := range e.command {
			payload[name] = e.command.Get(name)
		}
		envelope["type"], envelope["payload"] = "slash_commands", payload
	}
	acks := s.write(envelope, false)
	var answer json.RawMessage
	testcluster.Eventually(s.t, "an acknowledgement", func() (acknowledged bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		answer, acknowledged = acks[id]
		return acknowledged
	})
	return string(answer)
}
