package api

import (
	"bytes"
	"context"

	"perch/api/client"
	"perch/api/internal/wire"
	"perch/broker/inspections"
)

func inspectionOf(i inspections.Inspection) client.Inspection {
	view := client.Inspection{
		ID: i.ID, Reservation: i.Reservation, Kind: i.Kind, Job: i.Job, Owner: i.Owner, RequestedBy: i.RequestedBy,
		State: client.InspectionState(i.State), Shared: i.Shared, Findings: i.Findings, Summary: i.Summary,
		StartedAt: i.StartedAt, FinishedAt: i.FinishedAt, ReportDeletedAt: i.ReportDeletedAt,
	}
	if len(i.Report) > 0 {
		view.Report = i.Report
	}
	return view
}

func (h *handlers) CreateInspection(ctx context.Context, r wire.CreateInspectionRequestObject) (wire.CreateInspectionResponseObject, error) {
	i, err := h.Broker.Inspections.Start(ctx, actor(ctx), r.ID, inspections.Task{Kind: r.Body.Kind, Job: r.Body.Job, Ranks: r.Body.Ranks, Options: r.Body.Options})
	return wire.CreateInspection202JSONResponse(inspectionOf(i)), err
}

func (h *handlers) AttachReport(ctx context.Context, r wire.AttachReportRequestObject) (wire.AttachReportResponseObject, error) {
	i, err := h.Broker.Inspections.Attach(ctx, actor(ctx), r.ID, bytes.NewReader(r.Body.Report))
	return wire.AttachReport201JSONResponse(inspectionOf(i)), err
}

func (h *handlers) GetInspection(ctx context.Context, r wire.GetInspectionRequestObject) (wire.GetInspectionResponseObject, error) {
	i, err := h.Broker.Inspections.Get(ctx, actor(ctx), r.ID)
	return wire.GetInspection200JSONResponse(inspectionOf(i)), err
}

func (h *handlers) ListInspections(ctx context.Context, r wire.ListInspectionsRequestObject) (wire.ListInspectionsResponseObject, error) {
	part, err := page(r.Params.Cursor, r.Params.Limit)
	if err != nil {
		return nil, err
	}
	found, next, err := h.Broker.Inspections.List(ctx, actor(ctx), r.ID, part)
	return wire.ListInspections200JSONResponse{Items: each(found, inspectionOf), Next: cursor(next)}, err
}

func (h *handlers) ShareInspection(ctx context.Context, r wire.ShareInspectionRequestObject) (wire.ShareInspectionResponseObject, error) {
	i, err := h.Broker.Inspections.Share(ctx, actor(ctx), r.ID, r.Body.Shared == nil || *r.Body.Shared)
	return wire.ShareInspection200JSONResponse(inspectionOf(i)), err
}
