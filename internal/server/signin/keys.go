package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"perch/broker/access"
)

// keySize is the size of HS256's hash, the least that RFC 7518 allows.
const keySize = 32

var errNoKey = errors.New("no such key")

// signingKey signs tokens while it is the newest key, and still verifies them afterwards.
type signingKey struct {
	ID     int64
	Secret []byte
	MadeAt time.Time `gorm:"serializer:epoch"`
}

// currentKey returns the newest key, and makes the first if there is none.
func (t *Tokens) currentKey(tx *gorm.DB) (key signingKey, err error) {
	found := tx.Order("id DESC").Limit(1).Find(&key)
	if found.Error != nil || found.RowsAffected > 0 {
		return key, found.Error
	}
	key = t.newKey()
	err = tx.Create(&key).Error
	return key, err
}

func (t *Tokens) newKey() signingKey {
	key := signingKey{Secret: make([]byte, keySize), MadeAt: t.now()}
	rand.Read(key.Secret)
	return key
}

// Rotate makes the key that signs from now on, and returns its id. Earlier
// tokens work until they expire, unless revokeOld is set.
func (t *Tokens) Rotate(ctx context.Context, by access.Actor, revokeOld bool) (int64, error) {
	key := t.newKey()
	err := t.db.Write(ctx, func(tx *gorm.DB) error {
		if err := tx.Create(&key).Error; err != nil {
			return err
		}
		earlier := "earlier tokens work until they expire"
		if revokeOld {
			count, err := t.revokeAll(tx)
			if err != nil {
				return err
			}
			earlier = fmt.Sprint("earlier tokens revoked: ", count)
		}
		return t.audit(tx, by, "key_rotated", fmt.Sprintf("key %d signs from now on; %s", key.ID, earlier))
	})
	return key.ID, err
}

func (t *Tokens) secretOf(ctx context.Context, id int64) ([]byte, error) {
	if secret, ok := t.keys.Load(id); ok {
		return secret.([]byte), nil
	}
	var key signingKey
	found := t.db.Read(ctx).Where("id = ?", id).Find(&key)
	if found.Error != nil {
		return nil, fmt.Errorf("look up a signing key: %w", found.Error)
	}
	if found.RowsAffected == 0 {
		return nil, errNoKey
	}
	t.keys.Store(id, key.Secret)
	return key.Secret, nil
}
