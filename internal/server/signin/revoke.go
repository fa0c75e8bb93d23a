package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"perch/broker/access"
	"perch/internal/database"
)

// ErrNoToken says that there is no such token to revoke.
var ErrNoToken = errors.New("no such token")

// Revoke ends a token of owner or, if that is empty, of anyone, and with it the
// tokens, sessions and links that descend from it. Repeating it is harmless.
func (t *Tokens) Revoke(ctx context.Context, by access.Actor, id, owner string) error {
	return t.db.Write(ctx, func(tx *gorm.DB) error {
		var record Token
		if err := tx.Where("id = ?", id).Find(&record).Error; err != nil {
			return err
		}
		if record.ID == "" || owner != "" && record.Owner != owner {
			return ErrNoToken
		}
		ended, err := revokeDescendants(tx, id, t.now())
		if err != nil || ended == 0 {
			return err
		}
		detail := record.describe()
		if ended > 1 {
			detail += fmt.Sprintf(", and %d made with it", ended-1)
		}
		return t.audit(tx, by, "token_revoked", detail)
	})
}

// revokeDescendants returns how many tokens it revoked.
func revokeDescendants(tx *gorm.DB, id string, now time.Time) (int64, error) {
	const family = `(WITH RECURSIVE family (id) AS (
		SELECT id FROM tokens WHERE id = ? UNION SELECT tokens.id FROM tokens JOIN family ON tokens.parent = family.id
	) SELECT id FROM family)`
	if err := tx.Exec("DELETE FROM signin_links WHERE parent IN "+family, id).Error; err != nil {
		return 0, err
	}
	revoked := tx.Exec("UPDATE tokens SET revoked_at = ? WHERE revoked_at IS NULL AND id IN "+family, now.Unix(), id)
	return revoked.RowsAffected, revoked.Error
}

// revokeAll ends every token, session and link, and returns how many still worked.
func (t *Tokens) revokeAll(tx *gorm.DB) (int64, error) {
	if err := tx.Exec("DELETE FROM signin_links").Error; err != nil {
		return 0, err
	}
	revoked := t.live(tx, "").Update("revoked_at", t.now().Unix())
	return revoked.RowsAffected, revoked.Error
}

// checkParent refuses a request whose token was revoked after it was checked.
func (t *Tokens) checkParent(tx *gorm.DB, id string) error {
	if id == "" {
		return nil
	}
	var count int64
	if err := t.live(tx, "").Where("id = ?", id).Count(&count).Error; err != nil || count > 0 {
		return err
	}
	return refuse("the token that asked for this has been revoked, or has expired")
}

// CatchUp prepares the tokens of a backup for its restore. It ends the sessions and
// one-time links, which may have been ended or used since, and repeats the
// revocations recorded in the replaced database, if any. It also makes a new signing
// key, since the backup's may have been rotated out after a leak.
func (t *Tokens) CatchUp(ctx context.Context, replaced *database.DB) error {
	var revoked []string
	if replaced != nil {
		err := replaced.Read(ctx).Model(&Token{}).Where("revoked_at IS NOT NULL AND expires_at > ?", t.now().Unix()).Pluck("id", &revoked).Error
		if err != nil {
			return err
		}
	}
	return t.db.Write(ctx, func(tx *gorm.DB) error {
		for _, id := range revoked {
			if _, err := revokeDescendants(tx, id, t.now()); err != nil {
				return err
			}
		}
		return cmp.Or(t.endSessions(tx, ""), tx.Create(new(t.newKey())).Error, tx.Exec("DELETE FROM signin_links").Error)
	})
}

// endSessions signs out the browsers of owner or, if that is empty, of everyone.
func (t *Tokens) endSessions(tx *gorm.DB, owner string) error {
	var sessions []string
	if err := t.live(tx, owner).Where("label = ?", sessionLabel).Pluck("id", &sessions).Error; err != nil {
		return err
	}
	for _, id := range sessions {
		if _, err := revokeDescendants(tx, id, t.now()); err != nil {
			return err
		}
	}
	return nil
}
