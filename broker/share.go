package broker

import (
	"context"
	"slices"
	"strings"
)

// Share lets more users run jobs in a reservation, and takes others out. They
// need not be members of the project. A removed user's running job runs on,
// unless the scheduler refuses the change for its sake.
func (b *Broker) Share(ctx context.Context, who Actor, id int64, add, remove []string) (Reservation, error) {
	return b.changeReservation(ctx, who, func(t *txn) (*record, error) {
		r, err := t.spending(t.tx, who, id, "share")
		if err != nil {
			return nil, err
		}
		if r.expire(t.now); !r.State.open() {
			return nil, r.wrongState("shared")
		}
		if slices.Contains(remove, r.Owner) {
			return nil, invalid("%s owns reservation %d, and cannot be taken out of it", r.Owner, id)
		}
		users, err := cleanUsers(without(slices.Concat(r.Users, add), remove), maxUsers)
		if err != nil || slices.Equal(users, r.Users) {
			return r, err
		}
		r.Users, r.Book.Problem = users, ""
		if err := t.saveGuests(r); err != nil {
			return nil, err
		}
		return r, t.save(r, happened("shared", "", "its users are now %s", strings.Join(users, ", ")))
	})
}

// saveGuests keeps the table by which guests find a reservation in their lists.
func (t *txn) saveGuests(r *record) error {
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
