// Package contacts keeps the ways to reach a Unix account: its Slack account,
// and the secret address of its calendar.
package contacts

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/url"
	"strings"
	"time"

	"gorm.io/gorm"

	"perch/internal/database"
	"perch/internal/server/accounts"
)

const (
	codeLife = 10 * time.Minute
	// foundLife is how long a link that was found by e-mail address is trusted,
	// since an address can pass to someone else.
	foundLife = time.Hour
)

// The reasons for which Redeem refuses.
var (
	ErrBadCode = errors.New("that code is wrong, used or too old")
	ErrTaken   = errors.New("this Slack account is linked to another Unix account")
)

// Book is the contacts of one installation.
type Book struct {
	DB  *database.DB
	URL *url.URL // where users reach the server
	Now func() time.Time
	// Accounts says whose Unix accounts are open. Nil accepts every name.
	Accounts *accounts.Registry
}

type slackLink struct {
	Username string
	SlackID  string
	ByHand   bool
	LinkedAt int64
}

// SlackID returns a user's Slack account, or "" if none is known.
func (b Book) SlackID(ctx context.Context, user string) (string, error) {
	link, err := b.link(ctx, "username = ?", user)
	return link.SlackID, err
}

// UserOf returns the Unix account of a Slack account, or "" if none is known.
func (b Book) UserOf(ctx context.Context, slackID string) (string, error) {
	link, err := b.link(ctx, "slack_id = ?", slackID)
	return link.Username, err
}

func (b Book) link(ctx context.Context, condition, value string) (link slackLink, err error) {
	err = b.DB.Read(ctx).Where(condition, value).Where("by_hand OR linked_at > ?", b.Now().Add(-foundLife).Unix()).Find(&link).Error
	if err == nil && link.Username != "" {
		err = b.Accounts.Check(ctx, link.Username)
	}
	if err != nil {
		return slackLink{}, err
	}
	return link, nil
}

// Found records a link that was found by e-mail address. It reports false, and
// changes nothing, if either account has been linked by hand.
func (b Book) Found(ctx context.Context, user, slackID string) (linked bool, err error) {
	if err := b.Accounts.Check(ctx, user); err != nil {
		return false, err
	}
	err = b.DB.Write(ctx, func(tx *gorm.DB) error {
		var byHand int64
		if err := eitherOf(tx, user, slackID).Where("by_hand").Count(&byHand).Error; err != nil || byHand > 0 {
			return err
		}
		linked = true
		return b.replace(tx, slackLink{Username: user, SlackID: slackID})
	})
	return linked, err
}

func eitherOf(tx *gorm.DB, user, slackID string) *gorm.DB {
	return tx.Model(&slackLink{}).Where("username = ? OR slack_id = ?", user, slackID)
}

func (b Book) replace(tx *gorm.DB, link slackLink) error {
	if err := eitherOf(tx, link.Username, link.SlackID).Delete(&slackLink{}).Error; err != nil {
		return err
	}
	link.LinkedAt = b.Now().Unix()
	return tx.Create(&link).Error
}

// NewCode returns a code for Redeem, and voids the user's earlier one. The code is made in
// Unix and typed in Slack, so tricking someone into typing it only gives away the maker's rights.
func (b Book) NewCode(ctx context.Context, user string) (code string, expires time.Time, err error) {
	code, expires = rand.Text(), b.Now().Add(codeLife).UTC().Truncate(time.Second)
	err = b.DB.Write(ctx, func(tx *gorm.DB) error {
		return tx.Exec(`INSERT INTO link_codes (username, digest, expires_at) VALUES (?, ?, ?)
			ON CONFLICT (username) DO UPDATE SET digest = excluded.digest, expires_at = excluded.expires_at`, user, digest(code), expires.Unix()).Error
	})
	return code, expires, err
}

func digest(code string) string {
	sum := sha256.Sum256([]byte(strings.ToUpper(code)))
	return hex.EncodeToString(sum[:])
}

// Redeem links a Slack account to the user who was given the code, and returns that user.
func (b Book) Redeem(ctx context.Context, code, slackID string) (user string, err error) {
	if err := b.DB.Read(ctx).Raw("SELECT username FROM link_codes WHERE digest = ?", digest(code)).Scan(&user).Error; err != nil || user == "" {
		return "", cmp.Or(err, ErrBadCode)
	}
	if err := b.Accounts.Check(ctx, user); err != nil {
		return "", err
	}
	err = b.DB.Write(ctx, func(tx *gorm.DB) error {
		used := tx.Exec("DELETE FROM link_codes WHERE digest = ? AND expires_at > ?", digest(code), b.Now().Unix())
		if used.Error != nil || used.RowsAffected == 0 {
			return cmp.Or(used.Error, ErrBadCode)
		}
		var taken int64
		if err := tx.Model(&slackLink{}).Where("slack_id = ? AND by_hand AND username <> ?", slackID, user).Count(&taken).Error; err != nil {
			return err
		}
		if taken > 0 {
			return ErrTaken
		}
		return b.replace(tx, slackLink{Username: user, SlackID: slackID, ByHand: true})
	})
	return user, err
}

// Unlink forgets a user's Slack account, and voids their code.
func (b Book) Unlink(ctx context.Context, user string) error {
	return b.DB.Write(ctx, func(tx *gorm.DB) error {
		return errors.Join(
			tx.Exec("DELETE FROM slack_links WHERE username = ?", user).Error,
			tx.Exec("DELETE FROM link_codes WHERE username = ?", user).Error)
	})
}
