// Package accounts knows the Unix accounts behind users' names: whether each is
// still open, and still the same person's. It never revokes anything by itself,
// since a directory that is down looks just like an account that is closed.
package accounts

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"gorm.io/gorm"

	"perch/broker/refusal"
	"perch/internal/database"
	"perch/internal/host/account"
	"perch/internal/text/span"
)

const (
	// scanEvery is how often a server looks up every name that it knows.
	scanEvery = 6 * time.Hour
	// closedForGood is longer than any outage of a directory. A name that comes
	// back after it may be a new person's, even with the old uid.
	closedForGood = 7 * span.Day
	// noUID stands for an account that Perch has never seen.
	noUID = -1
)

// record is what Perch last saw of the account with a name.
type record struct {
	Username string `gorm:"primaryKey"`
	UID      int64
	HasShell bool
	// ClosedFor is in seconds, and leaves out the time in which no server was checking.
	ClosedFor int64
	CheckedAt time.Time `gorm:"serializer:epoch"`
}

func (record) TableName() string { return "accounts" }

// closed says how the account is closed now, if it is.
func (a record) closed(e account.Account) string {
	switch {
	case e.Name != a.Username:
		return "it is closed, or the server cannot reach the site's directory"
	case a.HasShell && !e.HasShell():
		return "its login shell has been taken away"
	}
	return ""
}

// changedHands says why an open account may be another person's, if it may.
func (a record) changedHands(e account.Account) string {
	switch {
	case a.UID != noUID && a.UID != int64(e.UID):
		return fmt.Sprintf("its uid was %d and is now %d", a.UID, e.UID)
	case a.ClosedFor >= int64(closedForGood/time.Second):
		return "it was closed for over " + span.Words(closedForGood)
	}
	return ""
}

// after returns the record updated with e, which the directory has just returned.
func (a record) after(e account.Account, now time.Time) record {
	switch {
	case a.closed(e) != "":
		a.ClosedFor += int64(min(max(now.Sub(a.CheckedAt), 0), scanEvery) / time.Second)
	case a.changedHands(e) == "":
		a.UID, a.HasShell, a.ClosedFor = int64(e.UID), e.HasShell(), 0
	}
	a.CheckedAt = now
	return a
}

func newRecord(name string, now time.Time) record {
	return record{Username: name, UID: noUID, CheckedAt: now}
}

// Registry remembers which account each name stood for. All that it knows is
// in the database, so replicas and commands agree.
type Registry struct {
	DB  *database.DB
	Now func() time.Time
}

func unreachable(cause error) error {
	return &refusal.Refusal{Class: refusal.Unavailable, Code: "accounts_unavailable",
		Message: fmt.Sprintf("the server cannot look up Unix accounts (%v)", cause), Hint: "try again in a minute; if it lasts, tell the admins"}
}

// Check returns a *broker.Refusal unless name is an open account, and the one that
// Perch has known under that name. A nil Registry accepts every name.
func (r *Registry) Check(ctx context.Context, name string) error {
	if r == nil {
		return nil
	}
	e, err := byName(ctx, name)
	if err != nil {
		return unreachable(err)
	}
	noted, err := r.noted(r.DB.Read(ctx), name)
	if err != nil {
		return err
	}
	if why := noted.closed(e); why != "" {
		return &refusal.Refusal{Class: refusal.Forbidden, Code: "account_closed", Message: fmt.Sprintf("%s has no open Unix account on the server: %s", name, why)}
	}
	if why := noted.changedHands(e); why != "" {
		return &refusal.Refusal{Class: refusal.Forbidden, Code: "account_changed",
			Message: fmt.Sprintf("the account %s may have passed to another person (%s), so an admin must accept it; to do that: perch user reset %[1]s", name, why)}
	}
	if noted.UID != noUID {
		return nil
	}
	return r.DB.Write(ctx, func(tx *gorm.DB) error { return r.note(tx, name, e) })
}

// IsOpen reports whether name is a Unix account that has not been closed.
func (r *Registry) IsOpen(ctx context.Context, name string) (bool, error) {
	e, err := byName(ctx, name)
	if err != nil || name == "" {
		return false, err
	}
	noted, err := r.noted(r.DB.Read(ctx), name)
	return noted.closed(e) == "", err
}

func (r *Registry) noted(db *gorm.DB, name string) (record, error) {
	noted := newRecord(name, r.Now())
	err := db.Raw("SELECT * FROM accounts WHERE username = ?", name).Scan(&noted).Error
	return noted, err
}

func (r *Registry) note(tx *gorm.DB, name string, e account.Account) error {
	noted, err := r.noted(tx, name)
	if err != nil {
		return err
	}
	return tx.Save(new(noted.after(e, r.Now()))).Error
}

// Run scans the accounts from time to time, until ctx ends.
func (r *Registry) Run(ctx context.Context, log *slog.Logger) {
	for {
		if err := r.scan(ctx); err != nil && ctx.Err() == nil {
			log.Warn("cannot look up the users' Unix accounts", "error", err)
		}
		select {
		case <-time.After(scanEvery):
		case <-ctx.Done():
			return
		}
	}
}

// scan notes the account of each name that has a credential or a project, so
// that a change is noticed even if its holder never signs in.
func (r *Registry) scan(ctx context.Context) error {
	var holders, members []string
	err := r.DB.Read(ctx).Raw(`SELECT username FROM accounts UNION SELECT username FROM calendars UNION SELECT username FROM slack_links
		UNION SELECT owner FROM tokens WHERE revoked_at IS NULL AND expires_at > ?`, r.Now().Unix()).Scan(&holders).Error
	if err != nil {
		return err
	}
	if err := r.noteAll(ctx, holders, true); err != nil {
		return err
	}
	if err := r.DB.Read(ctx).Raw("SELECT username FROM members EXCEPT SELECT username FROM accounts").Scan(&members).Error; err != nil {
		return err
	}
	// An import can name members whose accounts are yet to be made.
	return r.noteAll(ctx, members, false)
}

func (r *Registry) noteAll(ctx context.Context, names []string, evenMissing bool) error {
	for some := range slices.Chunk(names, account.BatchSize) {
		found, err := account.ByNames(ctx, some)
		if err != nil {
			return err
		}
		err = r.DB.Write(ctx, func(tx *gorm.DB) error {
			for _, name := range some {
				if e, exists := found[name]; exists || evenMissing {
					if err := r.note(tx, name, e); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
