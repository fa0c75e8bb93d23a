package broker

import (
	"slices"

	"perch/broker/nextstep"

	"gorm.io/gorm"
)

// Actor is the signed-in person on whose behalf a method is called.
type Actor struct {
	Name string // a Unix account
	Via  string // the route, such as "api", "web" or "slack", for the audit trail

	// Key, if set, makes a change act once: for a day, a repeat changes nothing
	// and returns the present state of what the first one made or changed.
	Key string
	// Fingerprint identifies the request, so that a Key reused for another is refused.
	Fingerprint string
	// NoWait: a change returns once it is on record, without the scheduler's answer.
	NoWait bool
}

// perch is the actor of what Perch does by itself. No account has an empty name.
var perch = Actor{Via: "perch"}

// role is a person's standing in a project. Each includes those before it.
type role int

const (
	outsider role = iota
	member
	lead
	admin
)

// IsAdmin reports whether the user is one of the site's admins.
func (b *Broker) IsAdmin(user string) bool { return slices.Contains(b.admins, user) }

func (b *Broker) needAdmin(who Actor, to string) error {
	if !b.IsAdmin(who.Name) {
		return forbidden("only an admin can %s, and %s is not one", to, who.Name)
	}
	return nil
}

func (b *Broker) roleIn(db *gorm.DB, project, user string) (role, error) {
	if b.IsAdmin(user) {
		return admin, nil
	}
	var isLead []bool
	err := db.Raw("SELECT is_lead FROM members WHERE project = ? AND username = ?", project, user).Scan(&isLead).Error
	switch {
	case err != nil || len(isLead) == 0:
		return outsider, err
	case isLead[0]:
		return lead, nil
	}
	return member, nil
}

// visible loads a reservation for someone who may see it: its users, its
// project's members, and admins. To anyone else it does not exist.
func (b *Broker) visible(db *gorm.DB, who Actor, id int64) (*record, role, error) {
	var found []*record
	if err := db.Where("id = ?", id).Find(&found).Error; err != nil {
		return nil, outsider, err
	}
	if len(found) == 1 {
		r := found[0]
		role, err := b.roleIn(db, r.Project, who.Name)
		if err != nil || role >= member || r.Owner == who.Name || slices.Contains(r.Users, who.Name) {
			return r, role, err
		}
	}
	return nil, outsider, refuse(NotFound, "not_found", "there is no reservation %d that %s can see", id, who.Name).
		suggest(nextstep.Step{Action: nextstep.ListReservations})
}

// managed loads a reservation for someone who may change it: its owner, its
// project's leads, and admins.
func (b *Broker) managed(db *gorm.DB, who Actor, id int64, to string) (*record, error) {
	r, role, err := b.visible(db, who, id)
	if err == nil && role < lead && r.Owner != who.Name {
		err = forbidden("only %s, a lead of %s or an admin can %s reservation %d", r.Owner, r.Project, to, id)
	}
	return r, err
}

// givingUp is managed for a release or withdrawal. An owner who has left the
// project may give the nodes back, but cancel no job in doing so.
func (b *Broker) givingUp(db *gorm.DB, who Actor, id int64, to string, how Withdrawal) (*record, error) {
	if how.Force || len(how.Jobs) > 0 {
		return b.spending(db, who, id, "cancel the jobs of")
	}
	return b.managed(db, who, id, to)
}

// spending is managed for a change that spends the project's balance or lets
// others use it, which an owner who has left the project may no longer do.
func (b *Broker) spending(db *gorm.DB, who Actor, id int64, to string) (*record, error) {
	r, err := b.managed(db, who, id, to)
	if err != nil {
		return nil, err
	}
	role, err := b.roleIn(db, r.Project, who.Name)
	if err == nil && role < member {
		err = forbidden("%s is no longer a member of %s, and so cannot %s reservation %d", who.Name, r.Project, to, id).
			hint("release it, or ask a lead of %s to hand it over", r.Project)
	}
	return r, err
}
