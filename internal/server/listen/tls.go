package listen

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// TLS is the "tls" section of the configuration.
type TLS struct {
	CertFile string `yaml:"cert_file" path:"true"`
	KeyFile  string `yaml:"key_file" path:"true"`
	// BehindProxy allows plain HTTP on an address other than loopback.
	BehindProxy bool `yaml:"behind_proxy"`
}

// On reports whether the server itself speaks TLS.
func (t TLS) On() bool { return t.CertFile != "" }

// Check says why the certificate and its key cannot be loaded.
func (t TLS) Check() (err error) {
	if t.On() {
		_, err = (&certificate{TLS: t}).current(nil)
	}
	return err
}

// certificate reloads when its files change, so a renewal needs no restart.
type certificate struct {
	TLS
	log *slog.Logger

	mu     sync.Mutex
	loaded *tls.Certificate
	stamps [2]time.Time
}

// current keeps the old pair while the new one is only half written.
func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stamps := [2]time.Time{modified(c.CertFile), modified(c.KeyFile)}
	if c.loaded != nil && stamps == c.stamps {
		return c.loaded, nil
	}
	c.stamps = stamps
	switch pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile); {
	case err == nil:
		c.loaded = &pair
	case c.loaded == nil:
		return nil, fmt.Errorf("load tls.cert_file and tls.key_file: %w", err)
	default:
		c.log.Warn("the new certificate cannot be loaded; the old one stays", "error", err)
	}
	return c.loaded, nil
}

func modified(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}
