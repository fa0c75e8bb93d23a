package api

import (
	"context"

	"perch/api/internal/wire"
	"perch/broker"
)

func (h *handlers) EditReservation(ctx context.Context, r wire.EditReservationRequestObject) (wire.EditReservationResponseObject, error) {
	lasting, err := length("duration", r.Body.Duration)
	if err != nil {
		return nil, err
	}
	edit := broker.Edit{
		Terms:  broker.Terms{Nodes: r.Body.Nodes, Start: r.Body.Start, End: r.Body.End, Duration: lasting, WaiveLeadTime: r.Body.WaiveLeadTime},
		Reason: r.Body.Reason, Program: r.Body.Program, WatchHangs: r.Body.WatchHangs,
	}
	if r.Body.AutoRelease != "" {
		idle, err := duration("auto_release", r.Body.AutoRelease)
		if err != nil {
			return nil, err
		}
		edit.AutoRelease = &idle
	}
	changed, err := h.Broker.Edit(ctx, actor(ctx), r.ID, edit)
	return wire.EditReservation200JSONResponse(h.reservationOf(changed)), err
}

func (h *handlers) Approve(ctx context.Context, r wire.ApproveRequestObject) (wire.ApproveResponseObject, error) {
	lasting, err := length("duration", r.Body.Duration)
	if err != nil {
		return nil, err
	}
	terms := broker.Terms{Nodes: r.Body.Nodes, Start: r.Body.Start, End: r.Body.End, Duration: lasting, WaiveLeadTime: r.Body.WaiveLeadTime}
	seen := broker.Terms{Nodes: r.Body.Seen.Nodes, Start: r.Body.Seen.Start, End: r.Body.Seen.End}
	changed, err := h.Broker.Approve(ctx, actor(ctx), r.ID, broker.Approval{Terms: terms, Note: r.Body.Note, Seen: seen})
	return wire.Approve200JSONResponse(h.reservationOf(changed)), err
}

func (h *handlers) Deny(ctx context.Context, r wire.DenyRequestObject) (wire.DenyResponseObject, error) {
	changed, err := h.Broker.Deny(ctx, actor(ctx), r.ID, r.Body.Reason)
	return wire.Deny200JSONResponse(h.reservationOf(changed)), err
}

func (h *handlers) Withdraw(ctx context.Context, r wire.WithdrawRequestObject) (wire.WithdrawResponseObject, error) {
	changed, err := h.Broker.Withdraw(ctx, actor(ctx), r.ID, r.Body.Force)
	return wire.Withdraw200JSONResponse(h.reservationOf(changed)), err
}

func (h *handlers) Share(ctx context.Context, r wire.ShareRequestObject) (wire.ShareResponseObject, error) {
	changed, err := h.Broker.Share(ctx, actor(ctx), r.ID, r.Body.Add, r.Body.Remove)
	return wire.Share200JSONResponse(h.reservationOf(changed)), err
}

func (h *handlers) Extend(ctx context.Context, r wire.ExtendRequestObject) (wire.ExtendResponseObject, error) {
	by, err := length("by", r.Body.By)
	if err != nil {
		return nil, err
	}
	changed, err := h.Broker.Extend(ctx, actor(ctx), r.ID, broker.Extension{End: r.Body.End, By: by, Override: r.Body.Override})
	return wire.Extend200JSONResponse(h.reservationOf(changed)), err
}

func (h *handlers) Release(ctx context.Context, r wire.ReleaseRequestObject) (wire.ReleaseResponseObject, error) {
	how := broker.Release{Force: r.Body.Force, WhenIdle: r.Body.WhenIdle, Nodes: r.Body.Nodes, NodeNames: r.Body.NodeNames}
	changed, err := h.Broker.Release(ctx, actor(ctx), r.ID, how)
	return wire.Release200JSONResponse(h.reservationOf(changed)), err
}

func (h *handlers) Snooze(ctx context.Context, r wire.SnoozeRequestObject) (wire.SnoozeResponseObject, error) {
	quiet, err := length("duration", r.Body.Duration)
	if err != nil {
		return nil, err
	}
	changed, err := h.Broker.Snooze(ctx, actor(ctx), r.ID, quiet)
	return wire.Snooze200JSONResponse(h.reservationOf(changed)), err
}
