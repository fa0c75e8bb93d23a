package main

import (
	"testing"

	"perch/test/testcluster"
)

func TestInspectingAndKillingTheAgentLeaveTheResultUnchanged(t *testing.T) {
	for _, mpi := range testcluster.MPIs {
		got := stress{inspections: 15, kills: 10}.run(t, mpi)
		if got.result != got.undisturbed || got.stacks < 15*healthyRanks {
			t.Errorf("%s: %+v", mpi, got)
		}
	}
}
