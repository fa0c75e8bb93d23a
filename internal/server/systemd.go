package server

import (
	"context"
	"net"
	"os"
)

// notifySystemd lets "systemctl start" wait until the server answers, and fail
// if it cannot start.
func (s *server) notifySystemd(context.Context) {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return
	}
	conn, err := net.Dial("unixgram", socket)
	if err == nil {
		defer conn.Close()
		_, err = conn.Write([]byte("READY=1"))
	}
	if err != nil {
		s.log.Warn("systemd was not told of the start", "error", err)
	}
}
