// Package firstgc, when imported, puts the first garbage collection off from a
// heap of 4 MB to one of 12. The dependencies' initialisation alone nearly
// fills the former, and collecting would be a sixth of a short command's time.
// Later collections are as GOGC says.
package firstgc

import (
	"runtime"
	"runtime/debug"
)

func init() {
	const percent = 300 // the least heap that is collected grows in proportion
	usual := debug.SetGCPercent(percent)
	restore := func(usual int) { debug.SetGCPercent(usual) }
	if usual < 0 || usual >= percent {
		restore(usual)
		return
	}
	// Nothing refers to this object, so the first collection finds it.
	runtime.AddCleanup(new([64]byte), restore, usual)
}
