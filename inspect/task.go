package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"perch/inspect/internal/agent/node"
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
	// devices: the work must see the job's GPUs.
	devices bool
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
		running, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		answer, err := unlessStuck(running, func() (A, error) { return t.work(running, *in.local, question) })
		if err = cmp.Or(ctx.Err(), err); err == nil {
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
		Job: in.Job, Launch: in.launch, Ranks: in.filter, Size: in.size, Numbering: in.numbering, devices: t.devices,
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
