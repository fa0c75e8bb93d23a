package broker

import (
	"context"
	"slices"
	"strings"

	"perch/broker/nextstep"
)

// Sharing lets more users run jobs in a reservation, and takes others out. They
// need not be members of the project. A removed user's running job runs on,
// unless the scheduler refuses the change for its sake.
type Sharing struct{ Add, Remove []string }

func (s Sharing) prepare(ctx context.Context, b *Broker, who Actor, id int64) (step, error) {
	// The role comes first, so that only a manager makes the host look up names.
	r, err := b.spending(b.db.Read(ctx), who, id, "share")
	if err != nil {
		return nil, err
	}
	added, err := cleanUsers(without(s.Add, r.Users), maxUsers)
	if err != nil {
		return nil, err
	}
	return func(t *txn) (*record, error) { return t.share(id, s) }, b.checkAccounts(ctx, added)
}

func (t *txn) share(id int64, s Sharing) (*record, error) {
	r, err := t.spending(t.tx, t.who, id, "share")
	if err != nil {
		return nil, err
	}
	if r.expire(t.now); !r.State.open() {
		return nil, r.wrongState("shared")
	}
	if err := s.check(r); err != nil {
		return nil, err
	}
	users, err := cleanUsers(without(slices.Concat(r.Users, s.Add), s.Remove), maxUsers)
	if err != nil || slices.Equal(users, r.Users) {
		return r, err
	}
	if err := checkCase(users, without(users, r.Users)); err != nil {
		return nil, err
	}
	r.Users, r.Book.Problem = users, ""
	if err := t.saveGuests(r); err != nil {
		return nil, err
	}
	return r, t.save(r, happened("shared", "", "its users are now %s", strings.Join(users, ", ")))
}

func (s Sharing) check(r *record) error {
	if len(s.Add)+len(s.Remove) == 0 {
		return invalid("name a user to let in or to take out")
	}
	for _, user := range s.Remove {
		switch {
		case user == r.Owner:
			return invalid("%s owns reservation %d, and cannot be taken out of it", r.Owner, r.ID).
				suggest(nextstep.Step{Action: nextstep.HandOver, Reservation: r.ID})
		case slices.Contains(s.Add, user):
			return invalid("%.80q cannot be both let in and taken out", user)
		case !slices.Contains(r.Users, user):
			return invalid("%.80q is not a user of reservation %d", user, r.ID).hint("its users are %s", strings.Join(r.Users, ", "))
		}
	}
	return nil
}

// saveGuests keeps the table by which guests find a reservation in their lists.
func (t *txn) saveGuests(r *record) error {
	if t.preview != nil {
		return nil
	}
	if err := t.tx.Exec("DELETE FROM guests WHERE reservation_id = ?", r.ID).Error; err != nil {
		return err
	}
	for _, user := range without(r.Users, []string{r.Owner}) {
		if err := t.tx.Exec("INSERT INTO guests (username, reservation_id) VALUES (?, ?)", user, r.ID).Error; err != nil {
			return err
		}
	}
	return nil
}

// without returns, in order, the names that are not among those to leave out.
func without(names, leaveOut []string) []string {
	out := setOf(leaveOut)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return out[name] })
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
