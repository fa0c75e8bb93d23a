package broker

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"

	"perch/accounting"
	"perch/internal/database"
)

// VerifyLedger recomputes every balance from the entries, and every charge and
// hold from the reservations' usage, and holds what admins posted to the audit
// trail. It reads one snapshot, so servers may run.
func VerifyLedger(ctx context.Context, db *database.DB, clock func() time.Time) (v *accounting.Verification, err error) {
	err = db.Snapshot(ctx, func(tx *gorm.DB) (err error) {
		v, err = verifyLedger(tx, clock)
		return err
	})
	return v, err
}

func verifyLedger(tx *gorm.DB, clock func() time.Time) (*accounting.Verification, error) {
	ledger := accounting.In(tx)
	v, err := ledger.VerifyProjects()
	if err != nil {
		return nil, err
	}
	if err := verifyDecisions(tx, v); err != nil {
		return nil, err
	}
	now := wholeSecond(clock()) // after the snapshot's moment, so no record is newer
	var batch []*record
	return v, tx.FindInBatches(&batch, 500, func(*gorm.DB, int) error {
		claims := make([]accounting.Claim, len(batch))
		for i, r := range batch {
			claims[i] = accounting.Claim{Bill: r.bill(now), End: cmp.Or(r.ReleasedAt, r.End), CommittedAt: r.committed}
		}
		return ledger.VerifyClaims(v, claims, now)
	}).Error
}

// decision is an entry that an admin made, as both the ledger and the audit trail have it.
type decision struct {
	project, kind, amount string
	reservation, at       int64
}

// verifyDecisions pairs each grant, adjustment and refund with its audit event,
// since no other figure says what they should be.
func verifyDecisions(tx *gorm.DB, v *accounting.Verification) error {
	kinds := []accounting.Kind{accounting.Grant, accounting.Adjustment, accounting.Refund}
	var entries []accounting.Entry
	var events []Event
	if err := tx.Omit("reason").Where("kind IN ?", kinds).Order("id").Find(&entries).Error; err != nil {
		return err
	}
	if err := tx.Where("action IN ?", kinds).Order("id").Find(&events).Error; err != nil {
		return err
	}
	unpaired := map[decision]int{}
	for _, e := range events {
		unpaired[e.decision()]++
	}
	disagree := func(d decision, entry int64, format string) {
		v.Disagreements = append(v.Disagreements, accounting.Disagreement{Code: "audit", Project: d.project, Reservation: d.reservation, Entry: entry,
			Message: fmt.Sprintf(format, fmt.Sprintf("%s of %.40s at %s", d.kind, d.amount, time.Unix(d.at, 0).UTC().Format(time.RFC3339)))})
	}
	for _, e := range entries {
		if d := (decision{e.Project, string(e.Kind), e.Amount.String(), e.Reservation, e.PostedAt.Unix()}); unpaired[d] > 0 {
			unpaired[d]--
		} else {
			disagree(d, e.ID, "the audit trail has no %s")
		}
	}
	for _, e := range events {
		if d := e.decision(); unpaired[d] > 0 {
			unpaired[d]--
			disagree(d, 0, "the ledger lacks the audit trail's %s")
		}
	}
	return nil
}

// decision reads the amount with which describeEntry begins.
func (e Event) decision() decision {
	amount, _, _ := strings.Cut(e.Detail, " ")
	return decision{e.Project, e.Action, amount, e.Reservation, e.At.Unix()}
}
