package replay

import "testing"

func TestAMismatchNamesTheArgumentAsItsCallDoes(t *testing.T) {
	for call, want := range map[string]string{
		"MPI_Bcast":                "count count datatype",
		"MPI_Sendrecv":             "sendcount recvcount recvtype",
		"MPI_Sendrecv_replace":     "count count datatype",
		"MPI_Iscatter":             "sendcount recvcount recvtype",
		"MPI_Gather_init":          "sendcount recvcount recvtype",
		"MPI_Gatherv":              "sendcount recvcounts recvtype",
		"MPI_Iallgatherv_c":        "sendcount recvcounts recvtype",
		"MPI_Scatterv":             "sendcounts recvcount recvtype",
		"MPI_Neighbor_alltoallw":   "sendcounts recvcounts recvtypes",
		"MPI_Reduce_scatter":       "recvcounts recvcounts datatype",
		"MPI_Reduce_scatter_block": "recvcount recvcount datatype",
	} {
		site, count, datatype := &Site{Call: call}, mismatch{argument: "count"}, mismatch{argument: "datatype"}
		if got := count.in(site, true).argument + " " + count.in(site, false).argument + " " + datatype.in(site, false).argument; got != want {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}
