package accounting

import "time"

// CostOfHolding is the price of so many nodes for the whole seconds of a
// length, at a rate for each node-hour. A negative length costs nothing.
func CostOfHolding(nodes int, length time.Duration, rate Amount) Amount {
	return Cost(int64(nodes)*int64(max(0, length)/time.Second), rate)
}
