package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"perch/internal/host/account"
	"perch/scheduler"
)

// CheckCommands implements scheduler.Examiner.
func (h *Host) CheckCommands(context.Context) scheduler.Finding {
	s, _, err := h.read()
	if err != nil {
		return scheduler.Finding{Verdict: scheduler.Fault, Found: err.Error(), Remedy: "check scheduler.state_dir or PERCH_LOCAL_DIR"}
	}
	return scheduler.Finding{Verdict: scheduler.OK, Found: fmt.Sprintf("the local scheduler, with %d nodes, in %s", len(s.nodes()), h.dir)}
}

// CheckOperator implements scheduler.Examiner.
func (h *Host) CheckOperator(context.Context) scheduler.Finding {
	dir := h.dir
	for errors.Is(unix.Access(dir, unix.F_OK), fs.ErrNotExist) { // it is made on first use
		dir = filepath.Dir(dir)
	}
	me := account.Mine()
	owner, err := readJSON(h.sitePath(), new(site))
	if unix.Access(dir, unix.W_OK) != nil || err == nil && owner != os.Getuid() && os.Getuid() != 0 {
		return scheduler.Finding{Verdict: scheduler.Fault, Found: me + " does not own " + h.sitePath(), Remedy: "chown " + me + " " + h.dir + " " + h.sitePath()}
	}
	return scheduler.Finding{Verdict: scheduler.OK, Found: me + " can manage reservations"}
}

// CheckBypass implements scheduler.Examiner.
func (h *Host) CheckBypass(context.Context, []string) scheduler.Finding {
	const groupOrOthersWrite = 0o022
	if info, err := os.Stat(h.dir); err == nil && info.Mode()&groupOrOthersWrite != 0 && info.Mode()&fs.ModeSticky == 0 {
		return scheduler.Finding{Verdict: scheduler.Fault, Found: "other users can replace " + h.sitePath(), Remedy: "chmod go-w " + h.dir}
	}
	return scheduler.Finding{Verdict: scheduler.OK, Found: "users cannot reserve without Perch"}
}

// Clock implements scheduler.Examiner.
func (h *Host) Clock(context.Context) (time.Time, error) { return time.Now(), nil }
