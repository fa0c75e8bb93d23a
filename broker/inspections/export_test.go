package inspections

const (
	MaxInspections = maxInspections
	DeadAfter      = deadAfter
	Interrupted    = interrupted
	RetentionBatch = retentionBatch
)

type ByteSize = byteSize
