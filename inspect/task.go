package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"perch/inspect/internal/node"
	"perch/inspect/internal/wire"
	"perch/scheduler"
)

// need is what a task must have on a node.
type need int

const (
	// needRanks: it runs on nodes with chosen ranks, and there must be some.
	needRanks need = iota
	// needEnvironment: it runs on every node, and is given the job's environment.
	needEnvironment
)

// task is work that an agent does on a node: it is asked Q and answers A.
// Both travel as JSON.
type task[Q, A any] struct {
	name string
	need need
	work func(ctx context.Context, here node.Node, question Q) (A, error)
	// extra is time that the work takes by design, such as for sampling.
	extra time.Duration
}

// tasks is what an agent can be asked for, by name.
var tasks = map[string]func(ctx context.Context, here node.Node, question json.RawMessage) (any, error){}

// newTask registers a task. Call it to initialise a package variable. The
// work should merge its own ranks' answers, and return when ctx ends.
func newTask[Q, A any](name string, need need, work func(context.Context, node.Node, Q) (A, error)) task[Q, A] {
	tasks[name] = func(ctx context.Context, here node.Node, raw json.RawMessage) (any, error) {
		var question Q
		if err := json.Unmarshal(raw, &question); err != nil {
			return nil, err
		}
		return work(ctx, here, question)
	}
	return task[Q, A]{name: name, need: need, work: work}
}

// lasting returns the task with d added to the time that nodes have for it.
func (t task[Q, A]) lasting(d time.Duration) task[Q, A] {
	t.extra = d
	return t
}

// here does the work on this host in the user's own environment, which is
// what nodes are compared with.
func (t task[Q, A]) here(ctx context.Context, question Q) (A, error) {
	login := node.Node{Name: hostName(), Environment: ownEnvironment(ctx)}
	return unlessStuck(ctx, func() (A, error) { return t.work(ctx, login, question) })
}

// gather runs the task on the target's nodes, and passes each answer to fold
// as it arrives: one at a time, in no fixed order. Nodes that fail are named
// in the report; it is an error only if all do. It may be called again for
// another round. With no target it runs here.
func (t task[Q, A]) gather(ctx context.Context, in *inspection, question Q, fold func(node string, answer A)) error {
	if err := in.locate(ctx); err != nil {
		return err
	}
	if t.need == needRanks {
		if err := in.requireRanks(); err != nil {
			return err
		}
	}
	limit := in.Timeout + t.extra
	if in.local != nil {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		answer, err := unlessStuck(ctx, func() (A, error) { return t.work(ctx, *in.local, question) })
		if err == nil {
			in.answered[in.local.Name] = true
			fold(in.local.Name, answer)
		}
		return err
	}

	raw, err := json.Marshal(question)
	if err != nil {
		return err
	}
	o := order{
		Task: t.name, Need: t.need, Question: raw, Limit: limit,
		Job: in.Job, Launch: in.launch, Ranks: in.filter, Size: in.size, Numbering: in.numbering,
	}
	if t.need == needEnvironment {
		o.Environment = in.environment
	}
	return in.spread(ctx, o, func(name string, raw json.RawMessage) error {
		var answer A
		if err := json.Unmarshal(raw, &answer); err != nil {
			return err
		}
		in.answered[name] = true
		fold(name, answer)
		return nil
	})
}

// windUp is how long work may take to tidy up once its context has ended.
const windUp = 2 * time.Second

var errStuckWork = errors.New("the work ran out of time or was told to stop, and is stuck; a file system may be hung")

// unlessStuck abandons work that outlasts ctx, as a system call on a hung file system does.
func unlessStuck[A any](ctx context.Context, work func() (A, error)) (A, error) {
	var answer, none A
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = work()
		done <- err
	}()
	var giveUp <-chan time.Time
	for ended := ctx.Done(); ; {
		select {
		case err := <-done:
			return answer, err
		case <-ended:
			ended, giveUp = nil, time.After(windUp)
		case <-giveUp:
			return none, errStuckWork
		}
	}
}

// agentPath is where the nodes find this program.
func agentPath() (string, error) {
	if path := os.Getenv("PERCH_AGENT"); path != "" {
		return path, nil
	}
	return os.Executable()
}

// round is the state of one order while the nodes answer it.
type round struct {
	in      *inspection
	accept  func(node string, answer json.RawMessage) error
	heard   map[string]bool
	awaited map[string]bool // expected nodes that have not failed before
	good    int
	failure error // the first that a node reported
}

// spread gives an order to an agent on each node.
func (in *inspection) spread(ctx context.Context, o order, accept func(node string, answer json.RawMessage) error) error {
	agent, err := agentPath()
	if err != nil {
		return err
	}
	stdin, err := json.Marshal(o)
	if err != nil {
		return err
	}
	r := round{in: in, accept: accept, heard: map[string]bool{}, awaited: map[string]bool{}}
	for _, name := range in.nodes {
		if in.silent[name] == "" {
			r.awaited[name] = true
		}
	}
	someSilent := len(r.awaited) < len(in.nodes)

	running, stop := context.WithTimeout(ctx, o.Limit)
	defer stop()
	reader := wire.Reader{Answer: func(name string, message []byte, err error) {
		r.hear(name, message, err)
		// A node that is known to be stuck is waited for only once.
		if someSilent && len(r.awaited) == 0 {
			stop()
		}
	}}
	broadcast := scheduler.Broadcast{Argv: []string{agent, node.AgentCommand}, Stdin: stdin, Limit: o.Limit, Line: reader.Line}
	if in.Place != nil {
		err = in.session.SpreadAt(running, *in.Place, broadcast)
	} else {
		err = in.session.Spread(running, in.Job, broadcast)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, refused := errors.AsType[*scheduler.Refusal](err); refused {
		return err
	}
	if errors.Is(running.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("nothing came within %s; a longer --timeout may help", o.Limit)
		if in.Place != nil && len(r.heard) == 0 {
			return fmt.Errorf("the reservation's nodes were not free within %s; if a job runs on them, inspect that with --job", o.Limit)
		}
	}
	return r.finish(&reader, err)
}

func (r *round) hear(name string, message []byte, err error) {
	r.heard[name] = true
	delete(r.awaited, name)
	var re reply
	if err == nil {
		err = json.Unmarshal(message, &re)
	}
	switch {
	case err != nil:
	case re.Error != "":
		err = errors.New(re.Error)
	case re.Answer != nil:
		if err = r.accept(name, re.Answer); err == nil {
			r.good++
		}
	}
	if err != nil {
		r.in.silent[name] = err.Error()
		r.failure = cmp.Or(r.failure, fmt.Errorf("on %s: %w", name, err))
	}
}

// finish names the nodes that were not heard. Trouble is how the scheduler ended.
func (r *round) finish(reader *wire.Reader, trouble error) error {
	trouble = cmp.Or(trouble, errors.New("the agent did not start or was killed; the nodes must see perch at the same path, or at $PERCH_AGENT"))
	if r.good == 0 {
		if r.failure == nil && len(r.heard) > 0 && len(r.awaited) == 0 {
			return errRanksEnded
		}
		return cmp.Or(r.failure, fmt.Errorf("no node answered: %w", trouble))
	}
	for name := range r.awaited {
		r.in.silent[name] = trouble.Error()
		if reader.Unfinished(name) {
			r.in.silent[name] = "its answer was cut short"
		}
	}
	if place := r.in.Place; place != nil && len(r.heard) < place.Nodes {
		r.in.silent[fmt.Sprintf("%d of %d nodes", place.Nodes-len(r.heard), place.Nodes)] = trouble.Error()
	}
	return nil
}

var errRanksEnded = errors.New("the ranks have ended")
