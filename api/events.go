package api

import (
	"context"

	"perch/api/client"
	"perch/api/internal/wire"
	"perch/broker"
)

func (h *handlers) ListEvents(ctx context.Context, r wire.ListEventsRequestObject) (wire.ListEventsResponseObject, error) {
	part, err := page(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	filter := broker.EventFilter{Reservation: r.Params.Reservation, Project: r.Params.Project, Actor: r.Params.Actor}
	events, next, err := h.Broker.Events(ctx, actor(ctx), filter, part)
	return wire.ListEvents200JSONResponse{Items: each(events, eventOf), Next: cursor(next)}, err
}

func eventOf(e broker.Event) client.Event {
	return client.Event{ID: e.ID, At: e.At, Actor: e.Actor, Via: e.Via, Action: e.Action, Project: e.Project, Reservation: e.Reservation, Detail: e.Detail}
}
