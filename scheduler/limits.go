package scheduler

import (
	"context"
	"time"
)

// Limiter tells of the site's limits on jobs, which hold inside a reservation too.
type Limiter interface {
	// Limits returns those on a job of user in a reservation with place's
	// partition, account and QOS. The reservation need not exist yet.
	Limits(ctx context.Context, user string, place Place) (Limits, error)
}

// Limits are the tightest of a site's limits on one job. Zero is no limit. Each
// rule names its source for people, such as "MaxTime of the partition debug".
// They are stored.
type Limits struct {
	Nodes     int           `json:"nodes,omitzero"`
	NodesRule string        `json:"nodes_rule,omitzero"`
	Time      time.Duration `json:"time,omitzero"`
	TimeRule  string        `json:"time_rule,omitzero"`
	// Barred says why the user can run no job there at all.
	Barred string `json:"barred,omitzero"`
}
