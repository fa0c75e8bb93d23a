package api

import (
	"context"
	"net/http"

	"perch/api/internal/wire"
)

func (h *handlers) CreateSlackCode(ctx context.Context, _ wire.CreateSlackCodeRequestObject) (wire.CreateSlackCodeResponseObject, error) {
	if !h.HasSlack {
		return nil, problem(http.StatusConflict, "no_slack", "this site has not connected Perch to Slack, so there is nothing to link")
	}
	code, expires, err := h.Contacts.NewCode(ctx, actor(ctx).Name)
	return wire.CreateSlackCode201JSONResponse{Code: code, ExpiresAt: expires}, err
}

func (h *handlers) UnlinkSlack(ctx context.Context, _ wire.UnlinkSlackRequestObject) (wire.UnlinkSlackResponseObject, error) {
	return wire.UnlinkSlack204Response{}, h.Contacts.Unlink(ctx, actor(ctx).Name)
}

func (h *handlers) OpenCalendar(ctx context.Context, r wire.OpenCalendarRequestObject) (wire.OpenCalendarResponseObject, error) {
	address, err := h.Contacts.Calendar(ctx, actor(ctx).Name, r.Body.Reset)
	return wire.OpenCalendar200JSONResponse{URL: address}, err
}
