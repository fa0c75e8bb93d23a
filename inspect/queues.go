package inspect

import (
	"context"

	"perch/inspect/internal/hang"
	"perch/inspect/internal/hang/observe"
)

// QueuesOptions are the options of the kind "queues".
type QueuesOptions struct {
	// Internal adds the messages that the library exchanges inside collectives.
	Internal bool `json:"internal,omitempty"`
}

func init() {
	register(kind[QueuesOptions, *hang.Queues]{
		Kind: Kind{Name: "queues", Summary: "Pending sends and receives, and unexpected messages"},
		run:  runQueues,
		html: hang.QueuesPage,
	})
}

func runQueues(ctx context.Context, in *inspection, options QueuesOptions) (*hang.Queues, error) {
	seen, err := observeJob(ctx, in, observe.Question{Queues: true})
	if err != nil {
		return nil, err
	}
	return hang.NewQueues(seen.Job, options.Internal), nil
}
