package firstgc

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheUsualPaceReturnsAfterTheFirstCollection(t *testing.T) {
	runtime.GC()
	pace := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if metrics.Read(pace); pace[0].Value.Uint64() == 100 {
			return
		}
	}
	t.Errorf("GOGC stays at %d", pace[0].Value.Uint64())
}
