package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/agent/wire"
	"perch/inspect/internal/report/nodeset"
	"perch/scheduler"
)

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
	broadcast := scheduler.Broadcast{Argv: []string{agent, node.AgentCommand}, Stdin: stdin, Limit: o.Limit, Devices: o.devices, Line: reader.Line}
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
			return fmt.Errorf("the reservation's nodes were not free within %s; if a job runs on them, inspect that job instead", o.Limit)
		}
		if len(r.heard) == 0 {
			err = fmt.Errorf("nothing came within %s, as when the job is suspended; otherwise a longer --timeout may help", o.Limit)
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
			return r.in.errNoRanks()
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

// errNoRanks explains a round in which no rank was left. A silent node may still have some.
func (in *inspection) errNoRanks() error {
	if len(in.silent) > 0 {
		return fmt.Errorf("no rank was found, and there is no answer from %s", nodeset.Fold(slices.Collect(maps.Keys(in.silent))))
	}
	return errRanksEnded
}
