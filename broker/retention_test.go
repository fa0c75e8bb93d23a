package broker

import (
	"strings"
	"testing"
	"time"

	"perch/internal/text/span"
)

func (s *site) attach(who Actor, reservation int64, size int) (Inspection, error) {
	return s.Attach(ctx, who, reservation, strings.NewReader(`{"kind": "ps", "format": 1, "headline": "fine", "remarks": ["`+strings.Repeat("x", size)+`"]}`))
}

func TestAnOldReportIsDeletedAndSaysSo(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(1, time.Hour)
		for range retentionBatch + 1 {
			s.ok(refusal(s.attach(alice, r.ID, 1)))
		}
		s.skip(time.Second)
		young, err := s.attach(alice, r.ID, 1)
		s.ok(err)
		s.skip(span.Day - time.Second)
		s.ok(s.deleteOldReports(ctx))

		old := young.ID - 1
		s.refused(refusal(s.Inspection(ctx, alice, old)), "report_deleted", "was deleted on Tue 2027-03-02 10:00")
		s.refused(refusal(s.ShareInspection(ctx, alice, old, true)), "report_deleted")
		s.refused(refusal(s.Inspection(ctx, bob, old)), "not_found")
		list, _, err := s.Inspections(ctx, alice, r.ID, Page{})
		s.ok(err)
		equal(s, "what is left of it", []any{list[1].Summary, list[1].ReportDeletedAt}, []any{"fine", s.now()})
		census, err := s.Census(ctx)
		s.ok(err)
		equal(s, "the bytes kept", census.ReportBytes, int64(len(s.inspection(young.ID).Report)))
		s.contains(s.history(r.ID), ":report_deleted")
	}, func(o *Options) { o.Reports.Keep = span.Span(span.Day) })
}

func TestEachUserHasAQuotaThatDeletionsFree(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.active(1, time.Hour)
		s.ok(refusal(s.attach(alice, r.ID, 6000)))
		s.refused(refusal(s.attach(alice, r.ID, 6000)), "report_quota", "each user has 10 KiB", "1 day old")
		s.ok(refusal(s.attach(root, r.ID, 6000)))
		s.skip(span.Day)
		s.ok(s.deleteOldReports(ctx))
		s.ok(refusal(s.attach(alice, r.ID, 6000)))
	}, func(o *Options) { o.Reports = Reports{Keep: span.Span(span.Day), Quota: 10 << 10} })
}

func TestASizeThatCouldBeMisreadIsRefused(t *testing.T) {
	for text, want := range map[string]byteSize{"0": 0, "1.5GB": 1500e6, "2 MiB": 2 << 20, "1,5GB": -1, "-1": -1, "much": -1, "9EiB": -1} {
		got := byteSize(-1)
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want < 0) {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
}
