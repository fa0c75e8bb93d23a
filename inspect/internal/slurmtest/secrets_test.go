package slurmtest

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"perch/test/testcluster"
)

const logsIn = `#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void login(const char *password, const char *got, const char *mesh, int pass) { puts("waiting"); fflush(stdout); pause(); }
int main(void) { login("hunter2", getenv("API_TOKEN"), "run_2027_01_02_experiment_b", 3); }
`

func TestNoReportHoldsASecretAndSavedOnesArePrivate(t *testing.T) {
	t.Parallel()
	dir := testcluster.Dir(t)
	write(t, dir+"/s.c", logsIn)
	log := write(t, dir+"/job.out", "psql: connection to postgres://ann:hunter2@db/x failed: Permission denied\nsrun: error: n1: task 0: Exited with exit code 1\n")
	shell(t, "alice", dir, "cc -g -o s s.c; touch old.json; chmod 644 old.json")
	launch := testcluster.Start(t, testcluster.As(t, "alice", "env", "API_TOKEN=made-up-value", "timeout", "300", dir+"/s"))
	launch.AwaitOutput("waiting", 1)
	pid := "--pid=" + strconv.Itoa(launch.Launcher())
	for _, args := range [][]string{
		{"stack", pid, "--variables"}, {"triage", log}, {"exec", pid, "--", "sh", "-c", "echo $API_TOKEN", "--password", "hunter2"},
	} {
		o := perch(t, append([]string{args[0], "--save", dir + "/old.json", "--html", dir + "/new.html"}, args[1:]...)...)
		if args[0] == "stack" {
			o.expect(0, `mesh = "run_2027_01_02_experiment_b"`, `pass = 3`)
		}
		forms := []string{o.stdout}
		for _, name := range []string{"/old.json", "/new.html"} {
			text, err := os.ReadFile(dir + name)
			must(t, err)
			if info, _ := os.Stat(dir + name); info.Mode().Perm() != 0o600 {
				t.Errorf("%s has the mode %v", name, info.Mode())
			}
			forms = append(forms, string(text))
		}
		for _, text := range forms {
			if strings.Contains(text, "hunter2") || strings.Contains(text, "made-up") || !strings.Contains(text, "(masked)") {
				t.Errorf("%s is not masked in:\n%.2000s", args[0], text)
			}
		}
	}
}
