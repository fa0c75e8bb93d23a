package inspect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"perch/inspect/internal/agent"
	"perch/inspect/internal/process/execute"
	"perch/inspect/internal/report/rankset"
	"perch/scheduler"
)

// scriptedNodes is a job of 128 ranks a node, whose agents say what a test
// tells them to. Spread waits for a stuck node as a scheduler does.
type scriptedNodes struct {
	scheduler.Inspector
	count int
	// fault returns, for a task on a node, errStuck, the agent's error, or nil.
	fault    func(task string, node int) error
	timeouts int
}

// What an agent says, as far as these tests need it.
type (
	reply struct {
		Answer json.RawMessage `json:",omitempty"`
		Error  string
	}
	launch struct {
		ID    string
		Size  int
		Ranks rankset.Set
	}
)

const discoverTask = "discover"

var errStuck = errors.New("stuck")

func (s *scriptedNodes) Job(context.Context, string) (scheduler.JobRecord, error) {
	job := scheduler.Job{State: scheduler.Running}
	for i := range s.count {
		job.Nodes = append(job.Nodes, fmt.Sprint("n", i))
	}
	return scheduler.JobRecord{Job: job}, nil
}

func (s *scriptedNodes) Spread(ctx context.Context, _ string, b scheduler.Broadcast) error {
	var o struct{ Task string }
	if err := json.Unmarshal(b.Stdin, &o); err != nil {
		return err
	}
	stuck := false
	for i := range s.count {
		var answer any = execute.Answer{{Outcome: execute.Outcome{Output: "alike"}}}
		if o.Task == discoverTask {
			answer = struct{ Launches []launch }{[]launch{{ID: "a", Size: 128 * s.count, Ranks: rankset.Range(128*i, 128*i+127)}}}
		}
		encoded, err := json.Marshal(answer)
		re := reply{Answer: encoded}
		if fault := s.fault(o.Task, i); errors.Is(fault, errStuck) {
			stuck = true
			continue
		} else if fault != nil {
			re = reply{Error: fault.Error()}
		}
		message, errReply := json.Marshal(re)
		var lines bytes.Buffer
		if err := errors.Join(err, errReply, agent.WriteAnswer(&lines, fmt.Sprint("n", i), message)); err != nil {
			return err
		}
		for line := range bytes.Lines(lines.Bytes()) {
			b.Line(line)
		}
	}
	if stuck {
		if <-ctx.Done(); errors.Is(ctx.Err(), context.DeadlineExceeded) {
			s.timeouts++
		}
	}
	return ctx.Err()
}

func TestAStuckNodeIsNamedAndWaitedForOnlyOnce(t *testing.T) {
	nodes := &scriptedNodes{count: 6, fault: func(task string, node int) error {
		if node == 1 {
			return errStuck
		} else if node >= 4 && task != discoverTask {
			return errors.New("out of memory")
		}
		return nil
	}}
	report, err := Run(t.Context(), nodes, Request{Kind: "exec", Job: "1", Options: []byte(`{"command": ["true"]}`), Timeout: 50 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	want := []Unanswered{
		{Nodes: "n1", Reason: "no answer within 50ms; a longer --timeout may help"},
		{Nodes: "n[4-5]", Ranks: "512-767", Reason: "out of memory"},
		{Ranks: "128-255", Reason: "not found on the nodes that answered"},
	}
	if !reflect.DeepEqual(report.Unanswered, want) || report.InspectedNodes != "n[0,2-3]" || !report.Troubled || nodes.timeouts != 1 {
		t.Errorf("after %d timeouts: %+v", nodes.timeouts, report.Header)
	}
}

func TestTheReportOfManyEqualNodesIsAsSmallAsThatOfOne(t *testing.T) {
	nodes := &scriptedNodes{count: 512, fault: func(string, int) error { return nil }}
	report, err := Run(t.Context(), nodes, Request{Kind: "exec", Job: "1", Options: []byte(`{"command": ["true"]}`)})
	if err != nil {
		t.Fatal(err)
	}
	if saved, err := json.Marshal(report); err != nil || len(saved) > 400 || report.InspectedRanks != "0-65535" {
		t.Errorf("%.500s, %v", saved, err)
	}
}
