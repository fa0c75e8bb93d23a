package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"perch/accounting"
	"perch/broker/nextstep"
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
	// WithoutAccount is set by a change: the new members who are no Unix accounts.
	WithoutAccount []string `gorm:"-"`
	// Balance counts running reservations up to this moment.
	accounting.Balance `gorm:"-"`
	BurnRate           accounting.Amount `gorm:"-"` // the cost of each further hour
}

// NewProject is a project to be made. Leads are members too.
type NewProject struct {
	Handle, Title, Account string
	Members, Leads         []string
}

// CreateProject makes a project with nothing to spend. Its members' accounts may
// be still to come.
func (b *Broker) CreateProject(ctx context.Context, who Actor, n NewProject) (Project, error) {
	handle, err := cleanHandle(n.Handle)
	users, badUser := cleanUsers(slices.Concat(n.Members, n.Leads), maxMembers)
	if err := cmp.Or(b.needAdmin(who, "create a project"), err, checkText("title", n.Title), checkAccount(n.Account), badUser); err != nil {
		return Project{}, err
	}
	unknown, err := b.UnknownAccounts(ctx, users)
	if err != nil {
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
		_, err := t.changeMembers(handle, MemberChange{Members: n.Members, Leads: n.Leads})
		return 0, err
	})
	if err != nil {
		return Project{}, err
	}
	p, err := b.Project(ctx, who, handle)
	p.WithoutAccount = unknown
	return p, err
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
		members, err := membersOf(db, p.Handle)
		if err != nil {
			return err
		}
		p.Members, p.Leads = members.all(), members.leads()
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
		return Project{}, refuse(NotFound, "not_found", "there is no project %s", clean).suggest(nextstep.Step{Action: nextstep.ListProjects})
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
