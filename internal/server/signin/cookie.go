package signin

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// SealCookie encrypts a session's token for the local account that made the
// request. Over plain HTTP a browser sends a host's cookies to all of its ports, including
// other users' servers. Those users cannot use a sealed cookie.
func (t *Tokens) SealCookie(ctx context.Context, token string, r *http.Request) (string, error) {
	key, err := t.currentKey(t.db.Read(ctx)) // issuing the token has made one
	if err != nil {
		return "", err
	}
	aead, err := cookieCipher(key.Secret)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(key.ID, ":", base64.RawURLEncoding.EncodeToString(aead.Seal(nil, nil, []byte(token), localCaller(r)))), nil
}

// OpenCookie returns a cookie's token, or "" if it was sealed for another
// account. A cookie that is not sealed is the token itself.
func (t *Tokens) OpenCookie(ctx context.Context, cookie string, r *http.Request) (string, error) {
	id, text, sealed := strings.Cut(cookie, ":")
	if !sealed {
		return cookie, nil
	}
	keyID, _ := strconv.ParseInt(id, 10, 64) // 0 matches no key
	secret, err := t.secretOf(ctx, keyID)
	if errors.Is(err, errNoKey) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	aead, err := cookieCipher(secret)
	if err != nil {
		return "", err
	}
	var token []byte
	if encrypted, err := base64.RawURLEncoding.DecodeString(text); err == nil {
		token, _ = aead.Open(nil, nil, encrypted, localCaller(r)) // nil if it does not open
	}
	return string(token), nil
}

func cookieCipher(secret []byte) (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, secret, nil, "session cookie", keySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// localCaller is the UID that owns the other end of a request's TCP connection:
// a browser's, or the sshd's that forwards for it. It is nil if that is not on this host.
func localCaller(r *http.Request) []byte {
	server, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	caller, err := netip.ParseAddrPort(r.RemoteAddr)
	proc, procErr := procfs.NewFS("/proc/self")
	if !isTCP || err != nil || procErr != nil {
		return nil
	}
	tables := []func() (procfs.NetTCP, error){proc.NetTCP, proc.NetTCP6} //nolint:staticcheck // a page can wait for the slower way, which needs no netlink library
	// One read of the table can miss a socket while others open and close.
	for _, table := range slices.Repeat(tables, 3) {
		sockets, _ := table() // a host may lack IPv6
		for _, s := range sockets {
			open := s.Inode != 0 // a closed socket shows as root's
			if open && s.LocalPort == uint64(caller.Port()) && s.LocalAddr.Equal(caller.Addr().AsSlice()) &&
				s.RemPort == uint64(server.Port) && s.RemAddr.Equal(server.IP) {
				return strconv.AppendUint(nil, s.UID, 10)
			}
		}
	}
	return nil
}
