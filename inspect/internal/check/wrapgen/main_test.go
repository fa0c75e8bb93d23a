package main

import (
	"os"
	"strings"
	"testing"
)

func TestTheCommittedWrappersAreThoseOfTheTable(t *testing.T) {
	table, err := os.ReadFile("../calls.txt")
	if err != nil {
		t.Fatal(err)
	}
	files, err := generate(string(table))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, err := os.ReadFile("../" + name); err != nil || string(got) != want {
			t.Errorf("%s is stale: run go generate ./inspect/internal/check", name)
		}
	}
}

func TestAFaultInTheTableNamesItsLine(t *testing.T) {
	for _, line := range []string{"Send: blob buf", "Send: like Nothing", "\tduring x"} {
		if _, err := generate("Barrier: comm comm\n" + line); err == nil || !strings.HasPrefix(err.Error(), "line 2:") {
			t.Errorf("%q gave %v", line, err)
		}
	}
}
