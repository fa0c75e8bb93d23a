package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"perch/accounting"
)

// HandOver makes another member the owner of a reservation. It is for the
// project's leads and admins. The former owner stays one of its users, unless
// they have left the project.
func (b *Broker) HandOver(ctx context.Context, who Actor, id int64, to string) (Reservation, error) {
	return b.Apply(ctx, who, id, handOver{to})
}

type handOver struct{ to string }

func (h handOver) prepare(ctx context.Context, b *Broker, who Actor, id int64) (step, error) {
	noAccount := b.checkAccounts(ctx, []string{h.to})
	return func(t *txn) (*record, error) {
		r, role, err := t.visible(t.tx, who, id)
		if err != nil {
			return nil, err
		}
		if role < lead {
			return nil, forbidden("only a lead of %s or an admin can hand over reservation %d", r.Project, id)
		}
		if r.expire(t.now); !r.State.open() {
			return nil, r.wrongState("handed over")
		}
		members, err := membersOf(t.tx, r.Project)
		if err != nil {
			return nil, err
		}
		if !members.has(h.to) {
			return nil, notMember(h.to, r.Project).hint("add them to the project first")
		}
		if h.to == r.Owner {
			return r, nil
		}
		if noAccount != nil {
			return nil, noAccount
		}
		d := departure{record: r, heir: h.to}
		if !members.has(r.Owner) {
			d.users = []string{r.Owner}
		}
		return r, t.depart(d)
	}, nil
}

// departure is what becomes of one reservation when it changes hands, or when
// some of its users leave the project.
type departure struct {
	*record
	users []string // who are taken out of it
	// heir becomes its owner. If the owner leaves and there is none, it is released.
	heir string
	// caretaker is its user until then if no other is left, since a scheduler needs one.
	caretaker string
}

func (d departure) ownerLeaves() bool { return slices.Contains(d.users, d.Owner) }

// openReservations lists those of some projects, or of all, that can still cost something.
func openReservations(db *gorm.DB, now time.Time, projects ...string) ([]*record, error) {
	query := db.Where("state IN ?", append([]State{Pending}, holding...)).Order("id")
	if len(projects) > 0 {
		query = query.Where("project || '' IN ?", projects) // by the index of states, as in running
	}
	var rows []*record
	err := query.Find(&rows).Error
	return slices.DeleteFunc(rows, func(r *record) bool { r.expire(now); return !r.State.open() }), err
}

// departures finds, among a project's open reservations, those that the leaving
// users own or may use. staying are the members who are left.
func departures(open []*record, leaving []string, staying memberRoles) []departure {
	var all []departure
	for _, r := range open {
		d := departure{record: r, users: slices.DeleteFunc(slices.Clone(leaving), func(user string) bool {
			return user != r.Owner && !slices.Contains(r.Users, user)
		})}
		if len(d.users) == 0 {
			continue
		}
		if others := slices.Concat(staying.leads(), staying.all()); len(others) > 0 {
			d.caretaker = others[0]
		}
		all = append(all, d)
	}
	return all
}

// depart stores a departure, and tells those whom it concerns.
func (t *txn) depart(d departure) error {
	r, former, released := d.record, d.Owner, d.heir == "" && d.ownerLeaves()
	err := t.checkHeir(d)
	if err != nil {
		return err
	}
	switch {
	case released && !r.begun(t.now):
		err = t.withdrawLeft(d)
	case released:
		if err = t.changeHands(d); err == nil {
			err = t.releaseAll(r, Release{WhenIdle: true}, jobCheck{}, t.now)
		}
	default:
		err = t.changeHands(d)
	}
	if err != nil {
		return err
	}
	if d.heir != "" {
		detail := fmt.Sprintf("%s handed it over from %s to %s", t.who.Name, former, d.heir)
		if err := t.send(message{Kind: NoticeHandedOver, ReservationID: r.ID, Detail: detail}, without([]string{d.heir, former}, d.users)...); err != nil {
			return err
		}
	}
	detail := fmt.Sprintf("%s took you out of it, since you are no longer a member of %s; your running jobs run on, and any others in it are cancelled", t.who.Name, r.Project)
	return t.send(message{Kind: NoticeRemoved, ReservationID: r.ID, Detail: detail}, d.users...)
}

// checkHeir keeps a lead from getting round max_live_per_user by handing reservations on.
func (t *txn) checkHeir(d departure) error {
	most := t.policy.MaxLivePerUser
	if d.heir == "" || most == 0 || t.IsAdmin(t.who.Name) {
		return nil
	}
	owned, err := countOwned(t.tx, d.heir, d.ID)
	if err != nil || owned < most {
		return err
	}
	message := fmt.Sprintf("a user may have %d live reservations or requests, and reservation %d would give %s more", most, d.ID, d.heir)
	return against([]Violation{{Code: "max_live_per_user", Message: message}}).hint("choose another member, or ask an admin to hand it over")
}

// changeHands saves the new owner and users.
func (t *txn) changeHands(d departure) (err error) {
	r := d.record
	var news []happening
	users := without(r.Users, d.users)
	if d.heir != "" {
		news = append(news, happened(actionHandedOver, "", "from %s to %s", r.Owner, d.heir))
		if len(r.Book.Held.Users) > 0 && !slices.Contains(r.Book.Held.Users, r.Owner) {
			users = without(users, []string{r.Owner}) // the scheduler has not accepted them, and may refuse the heir with them
		}
		r.Owner, users = d.heir, append(users, d.heir)
		r.SnoozedUntil = time.Time{} // the new owner did not ask for it
	}
	if len(users) == 0 {
		users = []string{cmp.Or(d.caretaker, t.who.Name)}
	}
	gone := slices.DeleteFunc(slices.Clone(d.users), func(user string) bool { return !slices.Contains(r.Users, user) })
	if r.Users, err = cleanUsers(users, maxUsers); err != nil {
		return err
	}
	if len(gone) > 0 {
		news = append(news, happened("user_removed", "", "%s left %s; its users are now %s", strings.Join(gone, ", "), r.Project, strings.Join(r.Users, ", ")))
	}
	if r.State.holds() {
		for _, user := range gone {
			r.Book.Leavers = append(r.Book.Leavers, leaver{User: user, By: t.who.Name})
		}
	}
	r.Book.Problem = ""
	if err := t.saveGuests(r); err != nil {
		return err
	}
	return t.save(r, news...)
}

// withdrawLeft gives up a reservation that has not begun, with the jobs that wait for it.
func (t *txn) withdrawLeft(d departure) error {
	r := d.record
	if fee := t.cancellationFee(r); fee > 0 {
		return t.pastCutoff(r, fmt.Sprintf("cancelling it costs %s %s", accounting.Cost(fee, r.Rate), t.policy.Unit)).
			hint("hand it over, or withdraw it by itself first")
	}
	r.State, r.Book.Usage = Cancelled, nil
	r.Book.CancelJobs, r.Book.SpareRunning = t.who.Name, true
	return t.save(r, happened("cancelled", NoticeCancelled, "its owner, %s, left %s", r.Owner, r.Project))
}

// actionHandedOver is the event whose detail formerOwner reads.
const actionHandedOver = "handed_over"

func (e Event) formerOwner() string {
	owner, _, _ := strings.Cut(strings.TrimPrefix(e.Detail, "from "), " ")
	return owner
}
