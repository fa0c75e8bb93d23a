package accounts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"perch/broker/access"
	"perch/internal/database"
)

// Restore says how to prepare the credentials of a backup for its restore.
type Restore struct {
	// Later, if not nil, is a later state of the same site, and so knows what was
	// taken away after the backup.
	Later *database.DB
	// Revoke ends every token, calendar and Slack link, and every sharing of a report.
	Revoke bool
	By     access.Actor
}

// CatchUp prepares r's database, which is a backup, for its restore. It returns the access that the restore
// brings back or, without a later state, all that it may bring back.
func (r *Registry) CatchUp(ctx context.Context, how Restore) (revived []Access, err error) {
	current := map[Access]bool{}
	if how.Later != nil {
		if err := r.DB.CopyTables(ctx, how.Later, "accounts", "calendars", "slack_links", "oidc_identities"); err != nil {
			return nil, err
		}
		all, err := listAccess(how.Later.Read(ctx), r.Now())
		if err != nil {
			return nil, err
		}
		for _, access := range all {
			current[access] = true
			if access.Kind == "lead" {
				current[Access{access.User, "member", access.What}] = true
			}
		}
	}
	err = r.DB.Write(ctx, func(tx *gorm.DB) error {
		// Drop Slack codes, which may have been used since, and links found by e-mail address, which will be
		// found again.
		if err := tx.Exec("DELETE FROM link_codes; DELETE FROM slack_links WHERE NOT by_hand").Error; err != nil {
			return err
		}
		detail := ""
		if how.Revoke {
			detail = "every token, calendar, Slack link and sharing of a report was ended; "
			err := cmp.Or(tx.Exec("UPDATE tokens SET revoked_at = ? WHERE revoked_at IS NULL", r.Now().Unix()).Error,
				tx.Exec("DELETE FROM calendars; DELETE FROM slack_links; UPDATE inspections SET shared = FALSE WHERE shared").Error)
			if err != nil {
				return err
			}
		}
		all, err := listAccess(tx, r.Now())
		if err != nil {
			return err
		}
		revived = append([]Access{}, slices.DeleteFunc(all, func(access Access) bool { return current[access] })...)
		if how.Later != nil {
			detail += "taken away after the backup, and now back: "
		} else {
			detail += "perhaps taken away after the backup, and now in force: "
		}
		return Audit(tx, r.Now(), how.By, "access_restored", detail+summarize(revived))
	})
	return revived, err
}

// summarize names the first few, and counts the rest.
func summarize(all []Access) string {
	const named = 50
	if len(all) == 0 {
		return "nothing"
	}
	var parts []string
	for _, access := range all[:min(len(all), named)] {
		parts = append(parts, access.User+": "+access.String())
	}
	if len(all) > named {
		parts = append(parts, fmt.Sprintf("and %d more, which perch user list shows", len(all)-named))
	}
	return strings.Join(parts, "; ")
}
