package slurm

import (
	"fmt"
	"testing"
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
