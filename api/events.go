package api

import (
	"context"

	"perch/api/client"
	"perch/api/internal/wire"
	"perch/broker/audit"
	"perch/internal/text/when"
)

func (h *handlers) ListEvents(ctx context.Context, r wire.ListEventsRequestObject) (wire.ListEventsResponseObject, error) {
	part, err := page(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	filter := audit.Filter{Reservation: r.Params.Reservation, Project: r.Params.Project, Actor: r.Params.Actor, Action: r.Params.Action}
	now := h.Now().In(h.Broker.Policy().TimeZone.Location)
	if r.Params.From != "" {
		if filter.From, err = when.ParseFrom(r.Params.From, now); err != nil {
			return nil, invalid("from: %v", err)
		}
	}
	if r.Params.To != "" {
		if filter.To, err = when.ParseTo(r.Params.To, now); err != nil {
			return nil, invalid("to: %v", err)
		}
	}
	events, next, err := h.Broker.Events(ctx, actor(ctx), filter, part)
	return wire.ListEvents200JSONResponse{Items: each(events, eventOf), Next: cursor(next)}, err
}

func eventOf(e audit.Event) client.Event {
	return client.Event{ID: e.ID, At: e.At, Actor: e.Actor, Via: e.Via, Action: e.Action, Project: e.Project, Reservation: e.Reservation, Detail: e.Detail}
}
