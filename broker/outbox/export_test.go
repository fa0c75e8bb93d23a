package outbox

const (
	LongestRetry = longestRetry
	GiveUpAfter  = giveUpAfter
)
