package main

import (
	"context"
	"net"
	"os"
)

func init() { siteParts = append(siteParts, reportToSystemd) }

// reportToSystemd lets "systemctl start" wait until the server answers, and
// fail if it cannot start.
func reportToSystemd(_ context.Context, s *site) error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return nil
	}
	s.workers = append(s.workers, func(context.Context) {
		conn, err := net.Dial("unixgram", socket)
		if err == nil {
			defer conn.Close()
			_, err = conn.Write([]byte("READY=1"))
		}
		if err != nil {
			s.log.Warn("systemd was not told of the start", "error", err)
		}
	})
	return nil
}
