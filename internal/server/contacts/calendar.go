package contacts

import (
	"context"
	"crypto/rand"
	"strings"

	"gorm.io/gorm"
)

// CalendarPath is where calendars are served, each under a secret file name.
const CalendarPath = "/calendar/"

// Calendar returns the address of a user's calendar. It stays the same until
// reset, which makes the old one useless.
func (b Book) Calendar(ctx context.Context, user string, reset bool) (string, error) {
	kept := "calendars.secret"
	if reset {
		kept = "excluded.secret"
	}
	var secret string
	err := b.DB.Write(ctx, func(tx *gorm.DB) error {
		return tx.Raw("INSERT INTO calendars (username, secret) VALUES (?, ?) ON CONFLICT (username) DO UPDATE SET secret = "+kept+" RETURNING secret",
			user, strings.ToLower(rand.Text())).Scan(&secret).Error
	})
	return b.URL.JoinPath(CalendarPath, secret+".ics").String(), err
}

// CalendarOwner returns whose calendar a file name is, or "".
func (b Book) CalendarOwner(ctx context.Context, file string) (user string, err error) {
	secret := strings.TrimSuffix(file, ".ics")
	if strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz234567") != "" {
		return "", nil
	}
	err = b.DB.Read(ctx).Raw("SELECT username FROM calendars WHERE secret = ?", secret).Scan(&user).Error
	if err == nil && user != "" {
		err = b.Accounts.Check(ctx, user)
	}
	return user, err
}
