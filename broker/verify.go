package broker

import (
	"cmp"
	"context"
	"time"

	"gorm.io/gorm"

	"perch/accounting"
	"perch/internal/database"
)

// VerifyLedger recomputes every balance from the entries, and every charge and
// hold from the reservations' usage. It reads one snapshot, so servers may run.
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
