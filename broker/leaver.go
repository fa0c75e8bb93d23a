package broker

// leaver is a user who was taken out of a reservation on leaving its project,
// and whom the scheduler may still admit.
type leaver struct {
	User string `json:"user"`
	By   string `json:"by"` // who removed them
	// Seen is set at the first look after the removal. Spared are the jobs that
	// were running then, which run on.
	Seen   bool     `json:"seen,omitzero"`
	Spared []string `json:"spared,omitzero"`
	// Stuck: the scheduler has refused to drop the user while those jobs run.
	Stuck bool `json:"stuck,omitzero"`
}
