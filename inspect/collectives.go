package inspect

import (
	"context"

	"perch/inspect/internal/hang"
	"perch/inspect/internal/hang/observe"
)

func init() {
	register(kind[struct{}, *hang.Collectives]{
		Kind: Kind{Name: "collectives", Summary: "Which ranks are in which collective, and which are not"},
		run:  runCollectives,
		html: hang.CollectivesPage,
	})
}

func runCollectives(ctx context.Context, in *inspection, _ struct{}) (*hang.Collectives, error) {
	seen, err := observeJob(ctx, in, observe.Question{})
	if err != nil {
		return nil, err
	}
	seen.Job.Fold()
	return hang.NewCollectives(seen.Job), nil
}
