package slurm

import (
	"context"
	"fmt"
	"testing"

	"perch/scheduler/internal/command"
)

const pastReservations = `ID|TimeStart|TimeEnd|NodeName|Name
1|1798216619|1798216623|n[1-2]|grow
1|1798216623|1798216632|n1|grow
2|1798216619|1798216632||licences
3|1798216632|1798216632|n4|a|b
c
`

func TestPastReservationsAreReadWhateverTheirNames(t *testing.T) {
	holdings, err := parseHistory(pastReservations)
	var got string
	for _, h := range holdings {
		got += fmt.Sprintf("%s %s %d×%s; ", h.ID, h.Name, h.Nodes, h.To.Sub(h.From))
	}
	if err != nil || got != "1 grow 2×4s; 1 grow 1×9s; 3 a|b 1×0s; " {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := parseHistory(""); err == nil {
		t.Error("silence passed for an empty history")
	}
}

func TestAccountsAreNotListedInPartWherePrivateDataHidesThem(t *testing.T) {
	for private, refused := range map[string]bool{"none": false, "jobs,usage": false, "accounts,users": true} {
		c := &Cluster{runner: func(_ context.Context, _ []string, _ string, argv ...string) (command.Result, error) {
			if argv[0] == "scontrol" {
				return command.Result{Status: 1}, nil // so nothing shows that this is an operator
			}
			return command.Result{Stdout: "PrivateData            = none\nPrivateData            = " + private + "\n"}, nil
		}}
		if _, err := c.Accounts(t.Context(), "test"); (err != nil) != refused {
			t.Errorf("with %s: %v", private, err)
		}
	}
}

func FuzzHistory(f *testing.F) {
	f.Add(pastReservations)
	f.Fuzz(func(t *testing.T, text string) {
		holdings, _ := parseHistory(text)
		for _, h := range holdings {
			if h.Nodes < 1 || h.To.Before(h.From) {
				t.Fatalf("%+v", h)
			}
		}
	})
}
