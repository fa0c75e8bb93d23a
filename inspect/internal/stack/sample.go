package stack

import (
	"context"
	"errors"
	"runtime"
	"time"

	"perch/inspect/internal/agent/node"
	"perch/inspect/internal/binary/symbols"
	"perch/inspect/internal/binary/unwind"
	"perch/inspect/internal/report/rankset"
	"perch/inspect/internal/target"
)

const (
	// headStart is how long to wait for one rank before starting on the next.
	// Sampling one at a time keeps pauses short, but a stuck rank must not hold up
	// the rest.
	headStart = 10 * time.Millisecond
	// stuckTimeout is when a rank whose /proc entries hang is left out. It is longer
	// than package live waits for a thread to stop.
	stuckTimeout = 15 * time.Second
)

var (
	errStuck        = errors.New("reading its memory blocks in the kernel; a file system or driver may be hung")
	errUnresponsive = errors.New("a thread did not stop in time; it may be looping in the kernel, or the node overloaded")
)

// Question is what a node is asked.
type Question struct {
	Detail
	Symbols  symbols.Options
	Threads  bool
	Samples  int
	Interval time.Duration
}

type sampler struct {
	describer
	scope  target.Scope
	cache  *symbols.Cache
	merger *Merger
	answer Answer
}

// captured is one rank at one instant.
type captured struct {
	rank     int
	process  target.Process
	snapshot *target.Snapshot
	err      error
}

// Sample takes the stacks of a node's ranks, and merges them.
func Sample(ctx context.Context, here node.Node, q Question) (Answer, error) {
	// Ranks are taken one after another. With more threads, the runtime only
	// spins between them, which costs the job's node a quarter more CPU.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := sampler{
		describer: describer{Detail: q.Detail, gaps: map[gap][]tailCall{}},
		scope:     target.Scope(q.Threads), cache: symbols.NewCache(q.Symbols), merger: NewMerger(),
		answer: Answer{Failed: map[string]rankset.Set{}},
	}
	defer s.cache.Close()
	next := time.Now()
	for range max(q.Samples, 1) {
		select {
		case <-ctx.Done():
			return Answer{}, ctx.Err()
		case <-time.After(time.Until(next)):
		}
		next = time.Now().Add(q.Interval)
		ranks, err := s.round(ctx, here.Ranks)
		if err != nil {
			return Answer{}, err
		}
		if here.Ranks = ranks; len(ranks) == 0 {
			break
		}
	}
	merged := s.merger.Answer()
	s.answer.Groups, s.answer.Pauses = merged.Groups, merged.Pauses
	return s.answer, nil
}

// round samples each rank once, and returns those worth sampling again.
func (s *sampler) round(ctx context.Context, ranks []node.Rank) (again []node.Rank, err error) {
	results := make(chan captured, len(ranks))
	awaited := map[int]node.Rank{}
	for len(ranks) > 0 || len(awaited) > 0 {
		timeout := stuckTimeout
		if len(ranks) > 0 {
			rank := ranks[0]
			ranks, awaited[rank.Rank], timeout = ranks[1:], rank, headStart
			go func() { results <- take(rank, s.scope) }()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case c := <-results:
			if s.add(c) {
				again = append(again, awaited[c.rank])
			}
			delete(awaited, c.rank)
		case <-time.After(timeout):
			if timeout == stuckTimeout {
				for rank := range awaited {
					s.fail(rank, errStuck)
				}
				clear(awaited)
			}
		}
	}
	return again, nil
}

func take(rank node.Rank, scope target.Scope) (c captured) {
	c.rank = rank.Rank
	if c.process, c.err = rank.Open(); c.err == nil {
		c.snapshot, c.err = c.process.Snapshot(scope)
	}
	return c
}

func (s *sampler) fail(rank int, err error) {
	if errors.Is(err, target.ErrGone) {
		s.answer.Gone = s.answer.Gone.Union(rankset.Of(rank))
	} else {
		s.answer.Failed[err.Error()] = s.answer.Failed[err.Error()].Union(rankset.Of(rank))
	}
}

var states = map[target.State]State{target.Stopped: Stopped, target.Uninterruptible: Uninterruptible}

// add unwinds a rank, which is running again, and reports whether all went well.
func (s *sampler) add(c captured) (ok bool) {
	if c.err != nil {
		s.fail(c.rank, c.err)
		return false
	}
	ok = true
	s.merger.pauses.add(c.snapshot.Pause)
	space, rank := s.cache.Space(c.process), rankset.Of(c.rank)
	for i, t := range c.snapshot.Threads {
		if t.State == target.Unresponsive {
			s.fail(c.rank, errUnresponsive)
			ok = false
			continue
		}
		frames, complete := unwind.Stack(space, t, t.Regs)
		s.merger.addGroup(Group{
			Ranks: rank, Seen: 1,
			Condition: Condition{OtherThread: i > 0, State: states[t.State], Truncated: !complete},
			Frames:    s.describe(thread{rank: rank, frames: frames, memory: t}),
		})
	}
	return ok
}
