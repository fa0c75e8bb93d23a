package gdbmi

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// maxLine bounds one record.
const maxLine = 16 << 20

// ErrGone is returned once gdb has ended.
var ErrGone = errors.New("gdb ended unexpectedly")

// Refusal is gdb's own message for a command that failed.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Session is one gdb. It is for one goroutine.
type Session struct {
	// Notices, if set, gets each Notice as it is read.
	Notices func(Record)

	cmd   *exec.Cmd
	in    io.WriteCloser
	out   *bufio.Scanner
	stops []Value
}

// Start starts gdb, with none of the user's start-up files.
func Start(ctx context.Context, gdb string) (*Session, error) {
	s := &Session{cmd: exec.CommandContext(ctx, gdb, "-nx", "-q", "--interpreter=mi")}
	out, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if s.in, err = s.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start gdb: %w; install it, load its module, or name it with --gdb", err)
	}
	s.out = bufio.NewScanner(out)
	s.out.Buffer(nil, maxLine)
	return s, nil
}

// Do runs a command and returns its answer. The command must be trusted text;
// the arguments are quoted, so they need not be.
func (s *Session) Do(command string, arguments ...string) (Value, error) {
	for _, argument := range arguments {
		command += " " + Quote(argument)
	}
	if _, err := io.WriteString(s.in, command+"\n"); err != nil {
		return Value{}, ErrGone
	}
	for {
		switch r, err := s.read(); {
		case err != nil:
			return Value{}, err
		case r.Kind == Answer && r.Class == "error":
			return Value{}, refusal(r)
		case r.Kind == Answer:
			return r.Value, nil
		}
	}
}

func refusal(r Record) error { return Refusal(strings.Join(strings.Fields(r.Get("msg")), " ")) }

// Wait returns the next stop. gdb can also refuse to go on after it has answered "running".
func (s *Session) Wait() (Value, error) {
	for len(s.stops) == 0 {
		r, err := s.read()
		if err != nil {
			return Value{}, err
		}
		if r.Kind == Answer && r.Class == "error" {
			return Value{}, refusal(r)
		}
	}
	stop := s.stops[0]
	s.stops = s.stops[1:]
	return stop, nil
}

// read passes over prompts, and whatever else gdb or its scripts print outside the interface.
func (s *Session) read() (Record, error) {
	for s.out.Scan() {
		r, err := Parse(s.out.Text())
		switch {
		case err != nil:
			continue
		case r.Kind == Exec && r.Class == "stopped":
			s.stops = append(s.stops, r.Value)
		case r.Kind == Notice && s.Notices != nil:
			s.Notices(r)
		}
		return r, nil
	}
	return Record{}, ErrGone
}

// Close ends gdb, which first detaches from its process. It may be called again.
func (s *Session) Close() {
	s.in.Close()
	for s.out.Scan() {
	}
	_ = s.cmd.Wait() // all that matters has been read
}
