package api

import (
	"context"

	"perch/api/client"
	"perch/api/internal/wire"
	"perch/broker/interactive"
	"perch/scheduler/schedulers"
)

func (h *handlers) ListAllocations(ctx context.Context, r wire.ListAllocationsRequestObject) (wire.ListAllocationsResponseObject, error) {
	part, err := page(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	found, next, err := h.Broker.Interactive.List(ctx, actor(ctx), r.Params.Live, part)
	return wire.ListAllocations200JSONResponse{Next: cursor(next), Items: each(found, func(a interactive.Allocation) client.Allocation {
		return client.Allocation{
			Job: a.Job, User: a.User, Account: a.Account, Partition: a.Partition, Reservation: a.Reservation, State: string(a.State),
			Nodes: a.Nodes, Start: a.Start, End: a.End, IdleSince: a.IdleSince, Unit: h.Broker.Policy().Unit, Cost: a.Cost.String(),
		}
	})}, err
}

func (h *handlers) GetAllocationTerms(ctx context.Context, r wire.GetAllocationTermsRequestObject) (wire.GetAllocationTermsResponseObject, error) {
	terms, err := h.Broker.Interactive.Terms(ctx, actor(ctx), r.Params.Project, r.Params.Partition)
	answer := wire.GetAllocationTerms200JSONResponse{
		Scheduler: h.Scheduler.Type, Partition: terms.Partition, Account: terms.Account,
		Unit: h.Broker.Policy().Unit, Rate: terms.Rate.String(), Notices: terms.Notices,
	}
	if h.Scheduler.Type == schedulers.Local {
		answer.StateDir = h.Scheduler.StateDir
	}
	return answer, err
}
