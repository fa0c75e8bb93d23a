package server

import (
	"context"
	"os"
	"strings"

	"perch/internal/admin/setup"
	"perch/internal/host/account"
	"perch/internal/server/config"
)

// Warnings lists the settings that are valid, but probably a mistake.
func Warnings(ctx context.Context, settings config.Config) (warnings []string) {
	if missing, _ := account.Missing(ctx, settings.Admins); settings.SignIn.RequireAccount { // sign-in reports a failure
		for _, admin := range missing {
			warnings = append(warnings, "the admin "+admin+" is not a Unix account on this host, and so cannot sign in")
		}
	}
	if warning := settings.OIDC.Warning(); warning != "" {
		warnings = append(warnings, warning)
	}
	// Only an installed server goes through sudo, and so depends on that file.
	batch, err := settings.BatchSystem()
	if err != nil || settings.DataDir != config.InstalledDataDir || os.Geteuid() == 0 {
		return warnings
	}
	if missing, err := setup.MissingEnvironment(batch.Environ()); err != nil {
		warnings = append(warnings, err.Error())
	} else if len(missing) > 0 {
		warnings = append(warnings, "inspections read "+setup.EnvironmentFile+" and not this configuration; add there: "+strings.Join(missing, " and "))
	}
	return warnings
}
