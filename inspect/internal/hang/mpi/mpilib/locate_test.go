package mpilib

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"perch/inspect/internal/binary/symbols"
	"perch/inspect/internal/target/live"
	"perch/test/testcluster"
)

// locateWith finds the MPI of a shell that has loaded a library with one variable.
func locateWith(t *testing.T, library, variable string) (Loaded, symbols.Image) {
	path := testcluster.Dir(t) + "/" + library
	build := exec.Command("gcc", "-shared", "-fPIC", "-xc", "-o", path, "-")
	build.Stdin = strings.NewReader("int " + variable + " = 1;")
	testcluster.Output(t, build)

	shell := exec.Command("sh", "-c", "echo; read line")
	shell.Env = []string{"LD_PRELOAD=" + path}
	in, _ := shell.StdinPipe()
	out, _ := shell.StdoutPipe()
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		in.Close()
		_ = shell.Wait() // read fails at the end of its input
	})
	if !bufio.NewScanner(out).Scan() {
		t.Fatal("the shell did not start")
	}
	process, err := live.Open(shell.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	cache := symbols.NewCache(symbols.Options{})
	t.Cleanup(cache.Close)
	return Locate(process, cache.Space(process))
}

func TestOnlyALibraryWithItsFamilysOwnABIIsRead(t *testing.T) {
	for _, c := range []struct {
		library, marker string
		read            bool
	}{
		{"libmpi_gnu_123.so.12", mpichMarker, true},
		{"libopen_mpi.so.80", openMPIMarker, true},
		{"libmpi_abi.so.0", mpichMarker, false},
	} {
		target, image := locateWith(t, c.library, c.marker)
		if _, read := target.Symbol(c.marker); read != c.read || image.Module == nil {
			t.Errorf("%s: found is %v, and read is %v", c.library, image.Module != nil, read)
		}
	}
}
