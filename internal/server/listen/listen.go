// Package listen serves an HTTP handler on a TCP address, with or without TLS,
// and on a Unix socket, and shuts both down without interrupting a request.
package listen

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"perch/internal/server/signin"
)

const (
	// A slow client holds a connection no longer than these.
	headerLimit  = 10 * time.Second
	requestLimit = time.Minute
	idleLimit    = 2 * time.Minute
	// maxHeader leaves room for a munge credential and a browser's cookies.
	maxHeader = 32 << 10
	// grace is how long running requests have at shutdown. systemd waits 90 s.
	grace = 20 * time.Second
)

// Config holds the top-level keys that say where the server is.
type Config struct {
	// Listen is HOST:PORT.
	Listen string `yaml:"listen"`
	// Socket is the path of a Unix socket to serve as well, or empty.
	Socket string `yaml:"socket" path:"true"`
	TLS    TLS    `yaml:"tls"`
}

// Check says what is wrong with c. It does no I/O.
func (c Config) Check() error {
	host, _, err := net.SplitHostPort(c.Listen)
	switch {
	case err != nil:
		return fmt.Errorf("listen must be HOST:PORT, such as 127.0.0.1:8640, not %q", c.Listen)
	case (c.TLS.CertFile == "") != (c.TLS.KeyFile == ""):
		return errors.New("tls needs both cert_file and key_file")
	case !c.TLS.On() && !c.TLS.BehindProxy && !IsLoopback(host):
		return fmt.Errorf("listen: %s would send tokens over the network unencrypted\n"+
			"  set tls.cert_file and tls.key_file, or tls.behind_proxy if a proxy encrypts for Perch", c.Listen)
	}
	return nil
}

// IsLoopback reports whether only this host can reach host.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Listeners are bound, and not yet served.
type Listeners struct {
	all []net.Listener
}

// Open binds what c names.
func Open(c Config, log *slog.Logger) (*Listeners, error) {
	certificate := &certificate{TLS: c.TLS, log: log}
	if c.TLS.On() {
		if _, err := certificate.current(nil); err != nil {
			return nil, err
		}
	}
	tcp, err := net.Listen("tcp", c.Listen)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%w\n  stop what is using the address, or change listen", err)
	case errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("%w\n  only root may take that port: set listen to one above 1023", err)
	case err != nil:
		return nil, fmt.Errorf("%w\n  set listen to an address of this host, and a port", err)
	}
	if c.TLS.On() {
		tcp = tls.NewListener(tcp, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.current})
	}
	l := &Listeners{all: []net.Listener{tcp}}
	if c.Socket != "" {
		socket, err := openSocket(c.Socket)
		if err != nil {
			l.Close()
			return nil, fmt.Errorf("socket: %w\n  its folder must exist and be this account's, and no other server may be using it", err)
		}
		l.all = append(l.all, socket)
	}
	return l, nil
}

// openSocket replaces an existing file only if it is a killed server's socket.
func openSocket(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // Listen reports what is still in the way
		}
	}
	socket, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	// Anyone may connect, since the kernel says who they are.
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// Address is the TCP address, with the port that the system chose for port 0.
func (l *Listeners) Address() string { return l.all[0].Addr().String() }

// Close unbinds.
func (l *Listeners) Close() {
	for _, listener := range l.all {
		listener.Close()
	}
}

// Serve answers requests until ctx ends, and then lets the running ones finish.
func (l *Listeners) Serve(ctx context.Context, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ConnContext: signin.NotePeer, MaxHeaderBytes: maxHeader,
		ReadHeaderTimeout: headerLimit, ReadTimeout: requestLimit, IdleTimeout: idleLimit,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, listener := range l.all {
		group.Go(func() error {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		})
	}
	<-ctx.Done()
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if server.Shutdown(patience) != nil {
		log.Warn("requests were cut off at shutdown", "after", grace)
		server.Close()
	}
	return group.Wait()
}
