package broker

import "context"

// Repeated reports whether the actor's Key has made a change already.
func (b *Broker) Repeated(ctx context.Context, who Actor) (bool, error) {
	_, found, err := b.reading(ctx, who).recallKey()
	return found, err
}
