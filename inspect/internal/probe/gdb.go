package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"perch/inspect/internal/probe/gdbmi"
	"perch/inspect/internal/probe/probefile"
)

// settings stop gdb from using the network and the system's debug files, which
// cost each rank time, and keep values short. An older gdb lacks some.
var settings = []string{
	"confirm off", "pagination off", "width 0", "debuginfod enabled off", "debug-file-directory", "auto-load local-gdbinit off",
	"print elements " + strconv.Itoa(maxElements), "print max-depth 4", "print null-stop on", "print frame-arguments none", "print thread-events off",
}

func startGDB(ctx context.Context, path string) (*gdbmi.Session, error) {
	gdb, err := gdbmi.Start(ctx, path)
	if err != nil {
		return nil, err
	}
	for _, setting := range settings {
		_, _ = gdb.Do("-gdb-set " + setting) // the next command notices a gdb that is gone
	}
	if _, err := gdb.Do("-gdb-set may-call-functions off"); err != nil {
		gdb.Close()
		return nil, fmt.Errorf("%s is not a working gdb of version 9 or later (%w); load a newer one, such as gcc-toolset's on RHEL 8, or name it with --gdb", path, err)
	}
	_, _ = gdb.Do("-enable-pretty-printing") // only a gdb with Python has it
	return gdb, nil
}

// locationOf returns a probe's place in gdb's syntax. The main of a Fortran program is the
// compiler's, and has none of the program's variables.
func locationOf(gdb *gdbmi.Session, p probefile.Probe) string {
	const fortranMain = "MAIN__"
	if p.At != probefile.WatchFrom {
		return p.At
	}
	if _, err := gdb.Do("-interpreter-exec console", "info address "+fortranMain); err != nil {
		return p.At
	}
	return fortranMain
}

// places returns where a breakpoint is: a function may be inlined in several.
func places(breakpoint gdbmi.Value) []gdbmi.Value {
	if several := breakpoint.Field("locations").Fields; len(several) > 0 {
		return several
	}
	return []gdbmi.Value{breakpoint}
}

func isFortran(file string) bool {
	return slices.Contains([]string{".f", ".for", ".ftn", ".fpp", ".f77", ".f90", ".f95", ".f03", ".f08"}, strings.ToLower(filepath.Ext(file)))
}

// forGDB returns an expression as gdb takes it in the language of that file. It refuses one that would assign.
func forGDB(expression, file string) (string, error) {
	respelled := probefile.RespellUnequal(expression)
	if respelled != expression && !isFortran(file) {
		return "", gdbmi.Refusal("outside Fortran, /= would change the program's data; to compare, write !=")
	}
	return respelled, nil
}

// setCondition gives a breakpoint a condition, in the language of that file.
func setCondition(gdb *gdbmi.Session, number, condition, file string) error {
	if condition == "" {
		return nil
	}
	condition, err := forGDB(condition, file)
	if err == nil {
		// Before gdb 11, -break-condition takes no quoted arguments.
		_, err = gdb.Do("-interpreter-exec console", "condition "+number+" "+condition)
	}
	return err
}

// describeFrame names the place of a frame or a breakpoint.
func describeFrame(frame gdbmi.Value) string { return describeLine(frame, frame.Int("line")) }

func describeLine(frame gdbmi.Value, line int) string {
	name := cmp.Or(frame.Get("func"), strings.Trim(frame.Get("at"), "<>"))
	if open := strings.IndexByte(name, '('); open > 0 && !strings.HasSuffix(name[:open], "operator") {
		name = name[:open] // C++ parameters can fill a screen
	}
	if file := frame.Get("file"); file != "" {
		return fmt.Sprintf("%s at %s:%d", name, filepath.Base(file), line)
	}
	if library := frame.Get("from"); library != "" {
		return name + " in " + filepath.Base(library)
	}
	return name
}

func refused(err error) bool { return errors.As(err, new(gdbmi.Refusal)) }
