package broker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"perch/broker/nextstep"
	"perch/internal/text/span"
)

// Reminders is the configuration's "reminders" section. Zero turns one off.
type Reminders struct {
	BeforeLapse span.Span `yaml:"before_lapse"`
	BeforeStart span.Span `yaml:"before_start"`
	BeforeEnd   span.Span `yaml:"before_end"`

	IdleAfter span.Span `yaml:"idle_after"`
	// RepeatEvery is the time between idle reminders; zero is IdleAfter.
	RepeatEvery span.Span `yaml:"repeat_every"`
	// LeadsAfter is how many go to the owner alone before the leads get them too.
	LeadsAfter int `yaml:"leads_after"`

	// ReleaseAfter releases every reservation that has been idle that long.
	ReleaseAfter span.Span `yaml:"release_after"`
	// ReleaseWarning is the least time between the warning and the release.
	ReleaseWarning span.Span `yaml:"release_warning"`

	// HangCheck is the time between deadlock checks of a watched job.
	HangCheck span.Span `yaml:"hang_check"`
}

// DefaultReminders are those of a site that has set nothing.
func DefaultReminders() Reminders {
	return Reminders{
		BeforeLapse: span.Span(span.Day), BeforeStart: span.Span(time.Hour), BeforeEnd: span.Span(30 * time.Minute),
		IdleAfter: span.Span(30 * time.Minute), LeadsAfter: 2, ReleaseWarning: span.Span(10 * time.Minute),
		HangCheck: span.Span(5 * time.Minute),
	}
}

// Validate reports a setting that makes no sense.
func (c Reminders) Validate() error {
	if c.LeadsAfter < 0 {
		return errors.New("reminders.leads_after cannot be negative")
	}
	if c.ReleaseWarning == 0 {
		return errors.New("reminders.release_warning must be more than 0: an automatic release always comes after a warning")
	}
	return nil
}

// reminded is which reminders a reservation has had.
type reminded struct {
	Lapse bool `json:"lapse,omitzero"`
	Start bool `json:"start,omitzero"`
	End   bool `json:"end,omitzero"`
	// These start afresh with each idle spell.
	Idle     int       `json:"idle,omitzero"`
	IdleAt   time.Time `json:"idle_at,omitzero"`
	WarnedAt time.Time `json:"warned_at,omitzero"`
}

func (b *Broker) checkAutoRelease(after time.Duration) error {
	if least := b.reminders.ReleaseWarning.Duration(); after != 0 && after < least {
		return invalid("an automatic release needs at least %s of idleness, to leave time for the warning", span.Words(least))
	}
	return nil
}

// once sends a reminder when a moment is no further off than before. It is left
// out if the moment was that near from the beginning, since.
func (p *plan) once(sent *bool, kind NoticeKind, before span.Span, moment, since time.Time) {
	due := moment.Add(-before.Duration())
	if before > 0 && !*sent && due.After(since) && p.reached(due) {
		*sent = true
		p.tell(happening{notice: kind})
	}
}

// remindIdle reminds, escalates, warns and at last releases.
func (p *plan) remindIdle() {
	r, c := p.record, p.reminders
	sent := &r.Book.Reminded
	if r.IdleSince.IsZero() {
		sent.Idle, sent.IdleAt, sent.WarnedAt = 0, time.Time{}, time.Time{}
		return
	}
	idleFor := span.Words(p.now.Sub(r.IdleSince))

	if after := r.releaseAfter(c); after > 0 {
		warning := c.ReleaseWarning.Duration()
		if !sent.WarnedAt.IsZero() && p.reached(later(sent.WarnedAt.Add(warning), r.IdleSince.Add(after))) {
			p.releaseIdle(idleFor)
			return
		}
		if sent.WarnedAt.IsZero() && p.reached(later(r.IdleSince.Add(after-warning), r.SnoozedUntil)) {
			sent.WarnedAt = p.now
			p.tell(happened("release_warned", NoticeAutoRelease, "it will be released at %s unless a job starts", p.policy.Moment(p.now.Add(warning))))
		}
		if !sent.WarnedAt.IsZero() {
			return
		}
	}

	due := r.IdleSince.Add(c.IdleAfter.Duration())
	if sent.Idle > 0 {
		due = sent.IdleAt.Add(cmp.Or(c.RepeatEvery, c.IdleAfter).Duration())
	}
	if c.IdleAfter > 0 && p.reached(later(due, r.SnoozedUntil)) {
		kind := NoticeIdle
		if c.LeadsAfter > 0 && sent.Idle >= c.LeadsAfter {
			kind = NoticeIdleEscalated
		}
		sent.Idle, sent.IdleAt = sent.Idle+1, p.now
		p.tell(happened("", kind, "no job has run for %s", idleFor))
	}
}

// releaseIdle cancels no job itself, since one may have started after the look.
// Queued jobs get the grace of any release that waits.
func (p *plan) releaseIdle(idleFor string) {
	r := p.record
	if queued := p.look.inside[r.Book.Held.Handle]; len(queued) > 0 {
		r.WhenIdle, r.Book.WhenIdleAt = true, p.now
		p.tell(happened("release_when_idle", "", "automatically, after %s without a running job; it still has %s", idleFor, listJobs(queued)))
		return
	}
	r.stop(p.now)
	r.Note = "released automatically after " + idleFor + " without a job"
	p.tell(happened("released", "", "%s", r.Note))
}

// releaseAfter is the shorter of the owner's and the site's choice, or zero.
func (r *record) releaseAfter(c Reminders) time.Duration {
	owner, site := r.AutoRelease, c.ReleaseAfter.Duration()
	return min(cmp.Or(owner, site), cmp.Or(site, owner))
}

// maxSnooze keeps one click from silencing a week of idle nodes.
const maxSnooze = span.Day

// Snooze holds back idle reminders and an automatic release for a time. Snoozes
// do not add up.
type Snooze struct{ Length time.Duration }

func (s Snooze) prepare(_ context.Context, _ *Broker, who Actor, id int64) (step, error) {
	return func(t *txn) (*record, error) {
		r, err := t.spending(t.tx, who, id, "snooze")
		if err != nil {
			return nil, err
		}
		if r.expire(t.now); !r.begun(t.now) {
			return nil, r.wrongState("snoozed")
		}
		if r.WhenIdle {
			return nil, refuse(Conflict, "wrong_state", "reservation %d is to be released when its jobs end, which a snooze does not put off", id).
				suggest(nextstep.Step{Action: nextstep.KeepFirst, Reservation: id})
		}
		if s.Length < time.Second || s.Length > maxSnooze {
			return nil, invalid("a snooze can last from a second to %s", span.Words(maxSnooze))
		}
		r.SnoozedUntil, r.Book.Reminded.WarnedAt = wholeSecond(t.now.Add(s.Length)), time.Time{}
		return r, t.save(r, happened("snoozed", "", "until %s", t.policy.Moment(r.SnoozedUntil)))
	}, nil
}
