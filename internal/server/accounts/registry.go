package accounts

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"gorm.io/gorm"

	"perch/broker"
	"perch/internal/database"
	"perch/internal/text/span"
)

const (
	// surveyEvery is how often a server looks up every name that it knows.
	surveyEvery = 6 * time.Hour
	// closedForGood is longer than any outage of a directory. A name that comes
	// back after it may be a new person's, even with the old uid.
	closedForGood = 7 * span.Day
	// noUID stands for an account that Perch has never seen.
	noUID = -1
)

// account is what Perch has noted of the holder of a name.
type account struct {
	Username string `gorm:"primaryKey"`
	UID      int64
	HasShell bool
	// ClosedFor is in seconds, and leaves out the time in which no server looked.
	ClosedFor int64
	CheckedAt time.Time `gorm:"serializer:epoch"`
}

// closed says how the account is closed now, if it is.
func (a account) closed(e entry) string {
	switch {
	case e.name != a.Username:
		return "it is closed, or the server cannot reach the site's directory"
	case a.HasShell && !e.hasShell:
		return "its login shell has been taken away"
	}
	return ""
}

// doubt says why an open account may be another person's, if it may.
func (a account) doubt(e entry) string {
	switch {
	case a.UID != noUID && a.UID != e.uid:
		return fmt.Sprintf("its uid was %d and is now %d", a.UID, e.uid)
	case a.ClosedFor >= int64(closedForGood/time.Second):
		return "it was closed for over " + span.Words(closedForGood)
	}
	return ""
}

// after returns the note as it is to be once the directory has shown e.
func (a account) after(e entry, now time.Time) account {
	switch {
	case a.closed(e) != "":
		a.ClosedFor += int64(min(max(now.Sub(a.CheckedAt), 0), surveyEvery) / time.Second)
	case a.doubt(e) == "":
		a.UID, a.HasShell, a.ClosedFor = e.uid, e.hasShell, 0
	}
	a.CheckedAt = now
	return a
}

func unseen(name string, now time.Time) account {
	return account{Username: name, UID: noUID, CheckedAt: now}
}

// Registry remembers which account each name stood for. All that it knows is
// in the database, so replicas and commands agree.
type Registry struct {
	DB  *database.DB
	Now func() time.Time
}

func unreachable(cause error) error {
	return &broker.Refusal{Class: broker.Unavailable, Code: "accounts_unavailable",
		Message: fmt.Sprintf("the server cannot look up Unix accounts (%v)", cause), Hint: "try again in a minute; if it lasts, tell the admins"}
}

// Check returns a *broker.Refusal unless name is an open account, and the one that
// Perch has known under that name. A nil Registry accepts every name.
func (r *Registry) Check(ctx context.Context, name string) error {
	if r == nil {
		return nil
	}
	e, err := recall(ctx, name)
	if err != nil {
		return unreachable(err)
	}
	noted, err := r.noted(r.DB.Read(ctx), name)
	if err != nil {
		return err
	}
	if why := noted.closed(e); why != "" {
		return &broker.Refusal{Class: broker.Forbidden, Code: "account_closed", Message: fmt.Sprintf("%s has no open Unix account on the server: %s", name, why)}
	}
	if why := noted.doubt(e); why != "" {
		return &broker.Refusal{Class: broker.Forbidden, Code: "account_changed",
			Message: fmt.Sprintf("the account %s may have passed to another person (%s), so an admin must accept it; to do that: perch user reset %[1]s", name, why)}
	}
	if noted.UID != noUID {
		return nil
	}
	return r.DB.Write(ctx, func(tx *gorm.DB) error { return r.note(tx, name, e) })
}

// IsOpen reports whether name is a Unix account that has not been closed.
func (r *Registry) IsOpen(ctx context.Context, name string) (bool, error) {
	e, err := recall(ctx, name)
	if err != nil || name == "" {
		return false, err
	}
	noted, err := r.noted(r.DB.Read(ctx), name)
	return noted.closed(e) == "", err
}

func (r *Registry) noted(db *gorm.DB, name string) (account, error) {
	noted := unseen(name, r.Now())
	err := db.Raw("SELECT * FROM accounts WHERE username = ?", name).Scan(&noted).Error
	return noted, err
}

func (r *Registry) note(tx *gorm.DB, name string, e entry) error {
	noted, err := r.noted(tx, name)
	if err != nil {
		return err
	}
	return tx.Save(new(noted.after(e, r.Now()))).Error
}

// Run surveys the accounts from time to time, until ctx ends.
func (r *Registry) Run(ctx context.Context, log *slog.Logger) {
	for {
		if err := r.survey(ctx); err != nil && ctx.Err() == nil {
			log.Warn("cannot look up the users' Unix accounts", "error", err)
		}
		select {
		case <-time.After(surveyEvery):
		case <-ctx.Done():
			return
		}
	}
}

// survey notes the account of each name that has a credential or a project, so
// that a change is noticed even if its holder never signs in.
func (r *Registry) survey(ctx context.Context) error {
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
	for some := range slices.Chunk(names, batchSize) {
		found, err := lookUp(ctx, some)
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
