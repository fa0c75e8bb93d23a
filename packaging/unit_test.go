package packaging

import (
	"os"
	"regexp"
	"testing"
)

// No test boots systemd, and each of these would break every inspection and all of PBS.
func TestTheUnitLetsSudoGainPrivilege(t *testing.T) {
	unit, err := os.ReadFile("perch.service")
	if err != nil {
		t.Fatal(err)
	}
	impliesNoNewPrivileges := regexp.MustCompile(`(?m)^(NoNewPrivileges=[^n]|DynamicUser|SystemCall|Restrict|ProtectKernel|` +
		`ProtectClock|ProtectHostname|PrivateDevices|PrivateUsers|LockPersonality|MemoryDenyWriteExecute).*`)
	if found := impliesNoNewPrivileges.FindAll(unit, -1); found != nil {
		t.Errorf("sudo and pbs_iff cannot work under %q", found)
	}
}
