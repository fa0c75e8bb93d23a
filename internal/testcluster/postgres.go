package testcluster

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
)

var postgres struct {
	sync.Mutex
	bin       string
	port      int
	databases int
}

// Postgres returns the DSN of a new, empty database. One server, which does
// not wait for the disk, serves the whole process.
func Postgres(t T) string {
	t.Helper()
	postgres.Lock()
	defer postgres.Unlock()
	if postgres.port == 0 {
		postgres.bin, postgres.port = startPostgres(t)
	}
	postgres.databases++
	name := fmt.Sprint("test", postgres.databases)
	Output(t, exec.Command(postgres.bin+"/createdb", "-h", "127.0.0.1", "-p", strconv.Itoa(postgres.port), "-U", "perch", name))
	return fmt.Sprintf("postgres://perch@127.0.0.1:%d/%s?sslmode=disable", postgres.port, name)
}

func startPostgres(t T) (bin string, port int) {
	t.Helper()
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(installed) == 0 {
		t.Fatalf("PostgreSQL is missing: install the packages in scripts/packages/base.txt")
	}
	bin, port = filepath.Dir(installed[len(installed)-1]), FreePort(t)
	dir := Dir(t)
	data := filepath.Join(dir, "data")
	Output(t, As(t, "perch", bin+"/initdb", "--no-sync", "--auth=trust", "--no-locale", "--encoding=UTF8", "--username=perch", data))
	options := fmt.Sprintf("-h 127.0.0.1 -p %d -k %s -c fsync=off -c full_page_writes=off -c max_connections=300", port, dir)
	Output(t, As(t, "perch", bin+"/pg_ctl", "start", "--wait", "--timeout=120", "-D", data, "-l", dir+"/log", "-o", options))
	return bin, port
}
