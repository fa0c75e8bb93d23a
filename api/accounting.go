package api

import (
	"context"

	"perch/accounting"
	"perch/api/client"
	"perch/api/internal/wire"
)

func entryOf(e accounting.Entry) client.Entry {
	return client.Entry{
		ID: e.ID, Project: e.Project, Kind: string(e.Kind), Amount: e.Amount.String(), SignedAmount: e.Signed().String(), Date: e.Date, Until: e.Until,
		Reservation: e.Reservation, NodeSeconds: e.NodeSeconds, Actor: e.Actor, Reason: e.Reason,
	}
}

func (h *handlers) Grant(ctx context.Context, r wire.GrantRequestObject) (wire.GrantResponseObject, error) {
	granted, err := amount(r.Body.Amount)
	if err != nil {
		return nil, err
	}
	entry, err := h.Broker.Projects.Grant(ctx, actor(ctx), r.Handle, granted, r.Body.Reason)
	return wire.Grant201JSONResponse(entryOf(entry)), err
}

func (h *handlers) Adjust(ctx context.Context, r wire.AdjustRequestObject) (wire.AdjustResponseObject, error) {
	change, err := amount(r.Body.Amount)
	if err != nil {
		return nil, err
	}
	entry, err := h.Broker.Projects.Adjust(ctx, actor(ctx), r.Handle, change, r.Body.Reason)
	return wire.Adjust201JSONResponse(entryOf(entry)), err
}

func (h *handlers) Refund(ctx context.Context, r wire.RefundRequestObject) (_ wire.RefundResponseObject, err error) {
	var part accounting.Amount // zero asks the broker to refund everything
	if r.Body.Amount != "" {
		if part, err = amount(r.Body.Amount); err != nil {
			return nil, err
		}
		if part == 0 {
			return nil, invalid("a refund must be more than 0; to refund everything, leave the amount out")
		}
	}
	entry, err := h.Broker.Projects.Refund(ctx, actor(ctx), r.ID, part, r.Body.Reason)
	return wire.Refund201JSONResponse(entryOf(entry)), err
}
