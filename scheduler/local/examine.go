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
	"perch/scheduler/internal/check"
)

// CheckCommands implements scheduler.Examiner.
func (h *Host) CheckCommands(context.Context) scheduler.Finding {
	s, _, err := h.read()
	if err != nil {
		return check.Fault(err.Error(), "check scheduler.state_dir or PERCH_LOCAL_DIR")
	}
	return check.OK(fmt.Sprintf("the local scheduler, with %d nodes, in %s", len(s.nodes()), h.dir))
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
		return check.Fault(me+" does not own "+h.sitePath(), "chown "+me+" "+h.dir+" "+h.sitePath())
	}
	return check.IsOperator(me)
}

// CheckBypass implements scheduler.Examiner.
func (h *Host) CheckBypass(context.Context, []string) scheduler.Finding {
	const groupOrOthersWrite = 0o022
	if info, err := os.Stat(h.dir); err == nil && info.Mode()&groupOrOthersWrite != 0 && info.Mode()&fs.ModeSticky == 0 {
		return check.Fault("other users can replace "+h.sitePath(), "chmod go-w "+h.dir)
	}
	return check.NoBypass()
}

// Clock implements scheduler.Examiner.
func (h *Host) Clock(context.Context) (time.Time, error) { return time.Now(), nil }
