package broker

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"perch/broker/nextstep"
	"perch/internal/text/span"
)

const (
	// retentionCheck is the longest that a report outstays its time.
	retentionCheck = 10 * time.Minute
	// retentionBatch keeps one deletion from holding up users' writes.
	retentionBatch = 50
)

// Reports is the configuration's "reports" section. Zero is no limit.
type Reports struct {
	// Keep is the time from an inspection's end to the deletion of its report.
	Keep span.Span `yaml:"keep"`
	// Quota is the size of one user's reports past which they can attach no more.
	Quota byteSize `yaml:"quota"`
}

// DefaultReports outlast a quarter's statement, and hold 64 of the largest reports.
func DefaultReports() Reports { return Reports{Keep: span.Span(180 * span.Day), Quota: 1 << 30} }

type byteSize int64

func (s byteSize) String() string { return humanize.IBytes(uint64(s)) }

func (s *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	// The parser drops commas, so that 1,5 GB would be fifteen.
	if err != nil || size > math.MaxInt64 || bytes.ContainsRune(text, ',') {
		return fmt.Errorf("%.40q is not a size: write one like 500MiB or 1.5GB", text)
	}
	*s = byteSize(size)
	return nil
}

// deleteOldReports leaves each inspection on record, with its summary.
func (b *Broker) deleteOldReports(ctx context.Context) error {
	for {
		var old []Inspection
		err := b.db.Read(ctx).Omit("report").Limit(retentionBatch).
			Where("report IS NOT NULL AND finished_at <= ?", b.now().Add(-b.reports.Keep.Duration()).Unix()).Find(&old).Error
		if err != nil || len(old) == 0 {
			return err
		}
		_, err = b.change(ctx, perch, func(t *txn) (int64, error) {
			for _, i := range old {
				if err := t.deleteReport(i); err != nil {
					return 0, err
				}
			}
			return 0, nil
		})
		if err != nil {
			return err
		}
	}
}

func (t *txn) deleteReport(i Inspection) error {
	if err := t.tx.Exec("UPDATE inspections SET report = NULL, report_deleted_at = ? WHERE id = ?", t.now.Unix(), i.ID).Error; err != nil {
		return err
	}
	return t.auditInspection("report_deleted", i)
}

// checkKept refuses an inspection whose report has been deleted.
func (b *Broker) checkKept(i Inspection) error {
	if i.ReportDeletedAt.IsZero() {
		return nil
	}
	return refuse(Gone, "report_deleted", "the report of inspection %d was deleted on %s, since the site keeps reports for a limited time",
		i.ID, b.policy.Moment(i.ReportDeletedAt)).suggest(nextstep.Step{Action: nextstep.ListInspections, Reservation: i.Reservation})
}

// checkQuota refuses a report that would take its owner past the quota.
func (t *txn) checkQuota(i Inspection) error {
	quota := t.reports.Quota
	if quota == 0 {
		return nil
	}
	used, err := reportBytes(t.tx.Model(&Inspection{}).Where("owner = ?", i.Owner))
	size := byteSize(len(i.Report))
	if err != nil || byteSize(used)+size <= quota {
		return err
	}
	var retention time.Duration
	if keep := t.reports.Keep; keep > 0 && size <= quota {
		retention = keep.Duration()
	}
	return refuse(Conflict, "report_quota", "this report of %s was not kept: those of %s already take %s, and each user has %s",
		size, i.Owner, byteSize(used), quota).suggest(nextstep.Step{Action: nextstep.KeepReportAsFile, Retention: retention})
}
