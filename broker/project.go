package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"perch/accounting"
)

// Project is who pays.
type Project struct {
	Handle string `gorm:"primaryKey"`
	Title  string
	// Account, if set, is the scheduler account to which its reservations, and
	// so the jobs in them, are bound.
	Account   string
	CreatedAt time.Time `gorm:"serializer:epoch;autoCreateTime:false"`

	Members []string `gorm:"-"` // sorted, the leads included
	Leads   []string `gorm:"-"`
	// Balance counts running reservations up to this moment.
	accounting.Balance `gorm:"-"`
	BurnRate           accounting.Amount `gorm:"-"` // the cost of each further hour
}

type membership struct {
	Project  string `gorm:"primaryKey"`
	Username string `gorm:"primaryKey"`
	IsLead   bool
}

func (membership) TableName() string { return "members" }

// NewProject is a project to be made. Leads are members too.
type NewProject struct {
	Handle, Title, Account string
	Members, Leads         []string
}

// CreateProject makes a project with nothing to spend.
func (b *Broker) CreateProject(ctx context.Context, who Actor, n NewProject) (Project, error) {
	handle, err := cleanHandle(n.Handle)
	if err := cmp.Or(b.needAdmin(who, "create a project"), err, checkText("title", n.Title), checkAccount(n.Account)); err != nil {
		return Project{}, err
	}
	_, err = b.change(ctx, who, func(t *txn) (int64, error) {
		p := Project{Handle: handle, Title: n.Title, Account: n.Account, CreatedAt: t.now}
		made := t.tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&p)
		if made.Error != nil {
			return 0, made.Error
		}
		if made.RowsAffected == 0 {
			return 0, refuse(Conflict, "exists", "the project %s exists already", handle).hint("change that one, or choose another handle")
		}
		if err := t.audit("project_created", handle, 0, n.Title); err != nil {
			return 0, err
		}
		return 0, t.changeMembers(handle, MemberChange{Members: n.Members, Leads: n.Leads})
	})
	if err != nil {
		return Project{}, err
	}
	return b.Project(ctx, who, handle)
}

func checkAccount(account string) error {
	if account != "" && !isAccountName(account) {
		return invalid("%.80q is not the name of a scheduler account", account).hint("use letters, digits and _.@-")
	}
	return nil
}

// EditProject changes what is not nil. A new account binds later approvals only.
func (b *Broker) EditProject(ctx context.Context, who Actor, handle string, title, account *string) (Project, error) {
	_, err := b.change(ctx, who, func(t *txn) (int64, error) {
		p, err := t.projectFor(t.tx, who, handle, admin)
		if err != nil {
			return 0, err
		}
		if newTitle, newAccount := set(&p.Title, title), set(&p.Account, account); !newTitle && !newAccount {
			return 0, nil
		}
		if err := cmp.Or(checkText("title", p.Title), checkAccount(p.Account)); err != nil {
			return 0, err
		}
		if err := t.tx.Save(&p).Error; err != nil {
			return 0, err
		}
		return 0, t.audit("project_edited", p.Handle, 0, p.describe())
	})
	if err != nil {
		return Project{}, err
	}
	return b.Project(ctx, who, handle)
}

// describe words what can be edited, for the audit trail.
func (p Project) describe() string { return fmt.Sprintf("title %q, account %q", p.Title, p.Account) }

// MemberChange makes users plain members or leads, whatever they were, and
// removes others. A removed member's reservations stay.
type MemberChange struct{ Members, Leads, Remove []string }

// ChangeMembers is for a project's leads and admins.
func (b *Broker) ChangeMembers(ctx context.Context, who Actor, handle string, c MemberChange) (Project, error) {
	_, err := b.change(ctx, who, func(t *txn) (int64, error) {
		p, err := t.projectFor(t.tx, who, handle, lead)
		if err != nil {
			return 0, err
		}
		return 0, t.changeMembers(p.Handle, c)
	})
	if err != nil {
		return Project{}, err
	}
	// Not b.Project: a lead who has just left could no longer read it.
	p, err := b.project(b.db.Read(ctx), handle)
	if err != nil {
		return Project{}, err
	}
	return b.withDetails(ctx, p)
}

func (t *txn) changeMembers(handle string, c MemberChange) error {
	everyone, err := cleanUsers(slices.Concat(c.Members, c.Leads, c.Remove), maxMembers)
	if err != nil || len(everyone) == 0 {
		return err
	}
	if err := t.tx.Delete(&membership{}, "project = ? AND username IN ?", handle, everyone).Error; err != nil {
		return err
	}
	var rows []membership
	leads := setOf(c.Leads)
	for _, user := range without(everyone, c.Remove) {
		rows = append(rows, membership{handle, user, leads[user]})
	}
	if err := t.tx.CreateInBatches(rows, 500).Error; err != nil {
		return err
	}
	return t.audit("members_changed", handle, 0, c.describe())
}

// describe words it for the audit trail.
func (c MemberChange) describe() string {
	var phrases []string
	for _, part := range []struct {
		label string
		users []string
	}{{"members", without(c.Members, c.Leads)}, {"leads", c.Leads}, {"removed", c.Remove}} {
		if len(part.users) > 0 {
			phrases = append(phrases, part.label+": "+strings.Join(part.users, ", "))
		}
	}
	return strings.Join(phrases, "; ")
}

// Project returns a project with its members and its balance.
func (b *Broker) Project(ctx context.Context, who Actor, handle string) (Project, error) {
	p, err := b.projectFor(b.db.Read(ctx), who, handle, member)
	if err != nil {
		return Project{}, err
	}
	return b.withDetails(ctx, p)
}

// Projects lists the actor's projects, or all for an admin, by handle, from the
// one after after. next is the after of the following page, or empty.
func (b *Broker) Projects(ctx context.Context, who Actor, after string, limit int) (projects []Project, next string, err error) {
	limit = pageSize(limit)
	query := b.db.Read(ctx).Where("handle > ?", storable(after)).Order("handle").Limit(limit + 1)
	if !b.IsAdmin(who.Name) {
		query = query.Where("handle IN (SELECT project FROM members WHERE username = ?)", who.Name)
	}
	if err := query.Find(&projects).Error; err != nil {
		return nil, "", err
	}
	if len(projects) > limit {
		projects, next = projects[:limit], projects[limit-1].Handle
	}
	for i, p := range projects {
		if projects[i], err = b.withDetails(ctx, p); err != nil {
			return nil, "", err
		}
	}
	return projects, next, nil
}

func (b *Broker) withDetails(ctx context.Context, p Project) (Project, error) {
	err := b.db.Snapshot(ctx, func(db *gorm.DB) (err error) {
		var members []membership
		if err := db.Where("project = ?", p.Handle).Find(&members).Error; err != nil {
			return err
		}
		for _, m := range members {
			p.Members = append(p.Members, m.Username)
			if m.IsLead {
				p.Leads = append(p.Leads, m.Username)
			}
		}
		slices.Sort(p.Members)
		slices.Sort(p.Leads)
		p.Balance, p.BurnRate, err = b.liveBalance(db, p.Handle)
		return err
	})
	return p, err
}

func (b *Broker) project(db *gorm.DB, handle string) (Project, error) {
	clean, err := cleanHandle(handle)
	if err != nil {
		return Project{}, err
	}
	var found []Project
	if err := db.Where("handle = ?", clean).Find(&found).Error; err != nil {
		return Project{}, err
	}
	if len(found) == 0 {
		return Project{}, refuse(NotFound, "not_found", "there is no project %s", clean).hint("to see yours: perch project list")
	}
	return found[0], nil
}

// projectFor loads a project for someone who has at least that role in it.
func (b *Broker) projectFor(db *gorm.DB, who Actor, handle string, need role) (Project, error) {
	p, err := b.project(db, handle)
	if err != nil {
		return p, err
	}
	have, err := b.roleIn(db, p.Handle, who.Name)
	switch {
	case err != nil || have >= need:
		return p, err
	case need == member:
		return p, forbidden("%s is not a member of %s", who.Name, p.Handle).hint("ask one of its leads, or an admin, to add you")
	case need == lead:
		return p, forbidden("only a lead of %s or an admin can do that, and %s is neither", p.Handle, who.Name)
	}
	return p, b.needAdmin(who, "do that")
}
