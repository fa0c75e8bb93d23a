package nodeset

import (
	"strings"
	"testing"
)

func TestFold(t *testing.T) {
	for nodes, want := range map[string]string{
		"":                          "",
		"n3 n1 n2 n2 n9 n10":        "n[1-3,9-10]",
		"nid0099 nid0100 nid0102":   "nid[0099-0100,0102]",
		"n1 n02":                    "n[1,02]",
		"login gpu7 n n1":           "gpu7,login,n,n1",
		"r1n1.ib r1n2.ib r2n1.ib":   "r1n[1-2].ib,r2n1.ib",
		"x12345678901 x12345678902": "x12[345678901-345678902]",
	} {
		if got := Fold(strings.Fields(nodes)); got != want {
			t.Errorf("Fold(%s) = %s, want %s", nodes, got, want)
		}
	}
}
