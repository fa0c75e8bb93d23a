package store

import (
	"time"

	"perch/broker/refusal"
)

// keyLife is how long an Actor's Key is remembered.
const keyLife = 24 * time.Hour

// RecallKey returns the id from an earlier change with the actor's Key, if there was one.
func (t *Tx) RecallKey() (subject int64, found bool, err error) {
	if t.Who.Key == "" {
		return 0, false, nil
	}
	var rows []struct {
		Fingerprint string
		Subject     int64
	}
	err = t.DB.Raw("SELECT fingerprint, subject FROM idempotency_keys WHERE username = ? AND name = ?", t.Who.Name, t.Who.Key).Scan(&rows).Error
	if err != nil || len(rows) == 0 {
		return 0, false, err
	}
	if rows[0].Fingerprint != t.Who.Fingerprint {
		return 0, true, refusal.New(refusal.Invalid, "idempotency_key_reused", "that idempotency key was already used for another request").
			WithHint("give each request a new key, and repeat a key only to retry")
	}
	return rows[0].Subject, true, nil
}

func (t *Tx) rememberKey(subject int64) error {
	if t.Who.Key == "" {
		return nil
	}
	return t.DB.Exec("INSERT INTO idempotency_keys (username, name, fingerprint, subject, created_at) VALUES (?, ?, ?, ?, ?)",
		t.Who.Name, t.Who.Key, t.Who.Fingerprint, subject, t.Now.Unix()).Error
}

// ForgetOldKeys deletes the idempotency keys that have expired.
func (t *Tx) ForgetOldKeys() error {
	return t.DB.Exec("DELETE FROM idempotency_keys WHERE created_at < ?", t.Now.Add(-keyLife).Unix()).Error
}
