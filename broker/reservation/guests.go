package reservation

import "perch/broker/internal/sets"

// Guests are its users other than the owner.
func (r Reservation) Guests() []string { return sets.Without(r.Users, []string{r.Owner}) }
