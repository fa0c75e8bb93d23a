package journal

import "encoding/binary"

// Calls are whole trace records, as the journal has them. A busy rank makes
// millions a second, so they are handed over in runs and decoded only when due.
//
// A step is a bare header with a site and the ticks since the call before. A
// call that does not fit into one is a trace record with its time and site.
type Calls []byte

const (
	tickNanoseconds = 16
	stepTickBits    = 12

	traceSize   = headerSize + 12
	traceHeader = (traceSize-headerSize)<<8 | recordTrace
)

// leadingCalls returns the calls that data begins with, if any.
func leadingCalls(data []byte) Calls {
	rest := data
	for len(rest) >= headerSize {
		if header := binary.NativeEndian.Uint32(rest); header&0xff == recordStep {
			rest = rest[headerSize:]
		} else if header == traceHeader && len(rest) >= traceSize {
			rest = rest[traceSize:]
		} else {
			break
		}
	}
	return data[:len(data)-len(rest)]
}

// Next returns the first call, given the time of the one before it in nanoseconds.
func (c Calls) Next(before int64) (nanoseconds int64, site uint32, rest Calls) {
	order := binary.NativeEndian
	if header := order.Uint32(c); header != traceHeader {
		return before + int64(header>>8%(1<<stepTickBits))*tickNanoseconds, header >> (8 + stepTickBits), c[headerSize:]
	}
	return int64(order.Uint64(c[headerSize:])), order.Uint32(c[headerSize+8:]), c[traceSize:]
}

// Span returns the number of calls and the time of the last.
func (c Calls) Span(before int64) (count, last int64) {
	for last = before; len(c) > 0; count++ {
		last, _, c = c.Next(last)
	}
	return count, last
}
