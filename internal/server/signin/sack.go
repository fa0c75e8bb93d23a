package signin

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"time"

	"perch/scheduler/slurm"
)

// Under auth/slurm, each of Slurm's daemons serves a socket on which it signs a
// payload in the caller's name, and checks such a credential. This file is the client.

const (
	sackCreate = 64001
	sackVerify = 64002
	// sackVersion is the protocol of Slurm 23.11, the first with auth/slurm.
	sackVersion = 40 << 8
	// maxSlurmCredential has room for the groups that use_client_ids adds.
	maxSlurmCredential = 24 << 10
)

// ErrNoSack says that no daemon of a Slurm with auth/slurm runs on this host.
var ErrNoSack = errors.New("no socket of auth/slurm answers: is sackd running?")

// dialSack connects to the named socket, or else where Slurm's own commands would.
func dialSack(ctx context.Context, socket string) (net.Conn, error) {
	sockets := []string{socket}
	if socket == "" {
		sockets = slurm.SackSockets()
	}
	for _, path := range sockets {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
			return conn, nil
		}
	}
	return nil, ErrNoSack
}

// ownReader is the uid under which this process verifies credentials. Root uses
// nobody's, since clients make no credential for root, which could use it inside Slurm.
func ownReader() uint32 {
	const nobody = 65534
	return uint32(cmp.Or(os.Geteuid(), nobody))
}

// dialAsReader is dialSack as ownReader. The kernel tells the daemon the uid of
// the thread that connects, so root switches one thread's uid for the call.
func dialAsReader(ctx context.Context, socket string) (conn net.Conn, err error) {
	if os.Geteuid() != 0 {
		return dialSack(ctx, socket)
	}
	become := func(uid uint32) syscall.Errno {
		const unchanged = ^uintptr(0)
		_, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, uintptr(uid), unchanged)
		return errno
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if errno := become(ownReader()); errno != 0 {
			err = fmt.Errorf("become uid %d: %w", ownReader(), errno)
		} else {
			conn, err = dialSack(ctx, socket)
		}
		if become(0) == 0 { // otherwise the thread ends with this goroutine
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return conn, err
}

// callSack sends one request, and returns all that the daemon says before it hangs up.
func callSack(ctx context.Context, conn net.Conn, call uint32, arguments []byte) ([]byte, error) {
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(daemonTimeout)); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	const lengthAndCall = 8
	request := binary.BigEndian.AppendUint16(nil, sackVersion)
	request = binary.BigEndian.AppendUint32(request, uint32(lengthAndCall+len(arguments)))
	request = binary.BigEndian.AppendUint32(request, call)
	if _, err := conn.Write(append(request, arguments...)); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(conn, maxSlurmCredential))
}

func appendCounted(to, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(to, uint32(len(data))), data...)
}

// sackSign returns a credential of this process's user that only reader can verify.
func sackSign(ctx context.Context, socket string, reader uint32, payload []byte) (string, error) {
	conn, err := dialSack(ctx, socket)
	if err != nil {
		return "", err
	}
	answer, err := callSack(ctx, conn, sackCreate, appendCounted(binary.BigEndian.AppendUint32(nil, reader), payload))
	if err != nil {
		return "", err
	}
	// The answer is a length, then that many bytes ending in NUL.
	const count = 4
	if len(answer) <= count+1 || int(binary.BigEndian.Uint32(answer)) != len(answer)-count {
		return "", fmt.Errorf("sackd made no credential of at most %d KiB: see its log", maxSlurmCredential>>10)
	}
	return string(answer[count : len(answer)-1]), nil
}

// sackAccepts reports whether a credential has the cluster's signature, has not
// expired, and is for ownReader.
func sackAccepts(ctx context.Context, socket, credential string) (bool, error) {
	conn, err := dialAsReader(ctx, socket)
	if err != nil {
		return false, err
	}
	answer, err := callSack(ctx, conn, sackVerify, appendCounted(nil, []byte(credential+"\x00")))
	// Older daemons refuse with an error's number, and newer ones by hanging up.
	return string(answer) == "\x00\x00\x00\x00", err
}
