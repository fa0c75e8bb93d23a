//go:build steppedclock

package server

import (
	"os"
	"time"
)

// Only the fault-injection tests build this. They step the server's clock by
// writing a duration into a file, since they must leave the host's clock alone.
func init() {
	file := os.Getenv("PERCH_CLOCK_FILE")
	clock = func() time.Time {
		text, err := os.ReadFile(file)
		if err != nil {
			panic(err)
		}
		offset, err := time.ParseDuration(string(text))
		if err != nil {
			panic(err)
		}
		return time.Now().Add(offset)
	}
}
