package doctor

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"perch/inspect"
	"perch/internal/setup"
	"perch/scheduler"
)

// sudoPatience allows for a slow directory service.
const sudoPatience = time.Minute

// checkSudo tries the rule by which the server inspects jobs as their owners.
func (s Site) checkSudo(ctx context.Context) scheduler.Finding {
	if s.Me == "root" {
		return sound("root becomes a job's owner without sudo")
	}
	ctx, cancel := context.WithTimeout(ctx, sudoPatience)
	defer cancel()
	user := s.ordinaryUser(ctx)
	if user == "" {
		return unchecked("there is no job whose owner to try it on", "name an ordinary user with --user")
	}
	rule := setup.SudoRule(s.Me, s.Program)
	// Given no request, perch says so and exits: proof that sudo started it.
	said, err := exec.CommandContext(ctx, "sudo", "--non-interactive", "--set-home", "--user="+user, "--", s.Program, inspect.OwnerCommand).CombinedOutput()
	if !strings.Contains("\n"+string(said), "\nperch: ") {
		return fault(fmt.Sprintf("the server cannot inspect %s's jobs: %s (%v)", user, strings.TrimSpace(string(said)), err),
			setup.SudoFile+" needs this, with a group that has "+user+" in place of "+setup.SudoGroup+":\n"+rule)
	}
	if exec.CommandContext(ctx, "sudo", "--non-interactive", "--list", "--user=root", "--", s.Program, inspect.OwnerCommand).Run() == nil {
		return fault("the rule also lets the server read files as root", "narrow it to a group without root:\n"+rule)
	}
	if path := s.replaceable(); path != "" {
		return fault(s.Me+" can change "+path+", and so run anything as any user", "install perch where only root can change it, such as /usr/bin")
	}
	return sound("%s can inspect as %s, and not as root", s.Me, user)
}

func (s Site) ordinaryUser(ctx context.Context) string {
	if s.User != "" {
		return s.User
	}
	jobs, _ := s.Batch.Jobs(ctx) // the scheduler's own check reports a failure
	for _, j := range jobs {
		if j.User != s.Me && j.User != "root" {
			return j.User
		}
	}
	return ""
}

// replaceable returns the binary, or a folder above it, if this account can
// change it. In a sticky folder it can replace only its own files.
func (s Site) replaceable() string {
	for path := s.Program; path != "/"; path = filepath.Dir(path) {
		var info unix.Stat_t
		if unix.Stat(path, &info) == nil && (int(info.Uid) == unix.Getuid() || unix.Access(path, unix.W_OK) == nil && info.Mode&unix.S_ISVTX == 0) {
			return path
		}
	}
	return ""
}
