package check

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"perch/inspect/internal/agent/launcher"
	"perch/inspect/internal/check/live"
)

// The contents of a run's folder, the only thing that the ranks and the monitor
// share. The library knows the first three by name.
const (
	journalFolder = "journal"
	outputFolder  = "output"
	controlFile   = "control"
	forwardFile   = "forward.conf"
	traceFile     = "trace.txt"
)

type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// preloadable reports whether LD_PRELOAD can name a file in the folder.
func preloadable(path string) bool { return !strings.ContainsAny(path, " :;$\t\n") }

// makeFolder makes the folder that was asked for or, without one, a new one in
// the working folder or else the user's cache: a cluster's nodes share both.
func makeFolder(asked string) (folder, error) {
	if asked == "" {
		if here, err := os.Getwd(); err == nil && preloadable(here) {
			if path, err := launcher.MakeFolder("", "check"); err == nil {
				return folder(path), nil
			}
		}
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no folder for the run: %w\n  name one with --dir", err)
		}
		asked = filepath.Join(cache, "perch", launcher.FolderName("check", strconv.Itoa(os.Getpid())))
	}
	if path, err := filepath.Abs(asked); err == nil && !preloadable(path) {
		return "", fmt.Errorf("%s has a space, colon, semicolon or dollar sign, which LD_PRELOAD cannot hold\n  name another folder with --dir", path)
	}
	path, err := launcher.MakeFolder(asked, "check")
	return folder(path), err
}

// populate creates the files that the ranks need.
func (f folder) populate(library string, keepOutput bool) error {
	code, err := os.ReadFile(library)
	if err != nil {
		return err
	}
	if keepOutput {
		err = os.Mkdir(f.path(outputFolder), 0o700)
	}
	return errors.Join(err,
		os.WriteFile(f.path(live.Library), code, 0o700),
		os.WriteFile(f.path(forwardFile), []byte("-x LD_PRELOAD\n"), 0o600),
		os.Mkdir(f.path(journalFolder), 0o700),
		os.Mkdir(f.path(live.Folder), 0o700))
}

// environment returns what a launcher needs to get the library into its ranks.
// srun and MPICH's mpiexec pass all variables on; Open MPI must be told to.
func (f folder) environment() []string {
	join := func(name, own, separator string) string {
		return name + "=" + strings.TrimSuffix(own+separator+os.Getenv(name), separator)
	}
	return []string{
		join("LD_PRELOAD", f.path(live.Library), ":"),
		join("OMPI_MCA_mca_base_envar_file_prefix", f.path(forwardFile), ","),
		join("PMIX_MCA_pmdl_ompi_include_envars", "OMPI_*,OPAL_*,LD_PRELOAD", ","), // from version 5 on
		// AddressSanitizer otherwise refuses to start behind another preloaded library.
		join("ASAN_OPTIONS", "verify_asan_link_order=0", ":"),
	}
}

// control is what the monitor tells all ranks, through the control file.
type control struct {
	trace, stacks, end bool
	scale              int64
}

// writeControl overwrites the file in place, so that a rank never finds it missing.
func (f folder) writeControl(o control) error {
	digit := map[bool]int{true: 1}
	file, err := os.OpenFile(f.path(controlFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "trace %d stacks %d end %d scale %d\n", digit[o.trace], digit[o.stacks], digit[o.end], o.scale)
	return errors.Join(err, file.Close())
}

// cleanUp removes everything but the trace and the ranks' output.
func (f folder) cleanUp() {
	for _, name := range []string{live.Library, forwardFile, journalFolder, live.Folder, controlFile} {
		_ = os.RemoveAll(f.path(name)) // what stays behind does no harm
	}
	outputs, _ := os.ReadDir(f.path(outputFolder))
	for _, output := range outputs {
		if info, err := output.Info(); err == nil && info.Size() == 0 {
			_ = os.Remove(filepath.Join(f.path(outputFolder), output.Name()))
		}
	}
	_ = os.Remove(f.path(outputFolder)) // only if it is empty
}
