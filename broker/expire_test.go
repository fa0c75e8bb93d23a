package broker

import (
	"testing"
	"time"

	"perch/internal/text/span"
)

func TestWhatHasRunOutCannotBeChangedEvenBeforeTheReconcilerNotices(t *testing.T) {
	onBoth(t, func(s *site) {
		ended, lapsed := s.scheduled(1, time.Hour).ID, s.pending(1, time.Hour)
		failed := s.must(s.Approve(ctx, root, s.pending(1, time.Hour), Approval{})).ID
		s.skip(30 * span.Day)
		want := map[int64]State{ended: Ended, lapsed: Lapsed, failed: Failed}
		for id, state := range want {
			for _, err := range []error{
				refusal(s.Approve(ctx, root, id, Approval{})),
				refusal(s.Edit(ctx, alice, id, Edit{Reason: new("again")})),
				refusal(s.Share(ctx, alice, id, []string{"bob"}, nil)),
				refusal(s.Extend(ctx, alice, id, Extension{By: time.Hour})),
				refusal(s.Snooze(ctx, alice, id, time.Hour)),
				refusal(s.Withdraw(ctx, alice, id, true)),
				refusal(s.Release(ctx, alice, id, Release{})),
			} {
				s.refused(err, "wrong_state", "is "+string(state))
			}
		}
		s.tick()
		for id, state := range want {
			s.want(id, state)
		}
	})
}
