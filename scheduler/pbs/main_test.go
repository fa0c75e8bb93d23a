package pbs

import (
	"testing"

	"perch/scheduler"
	"perch/scheduler/internal/contract"
)

func TestMain(m *testing.M) {
	contract.Main(m, func() scheduler.Session { return New("") })
}
