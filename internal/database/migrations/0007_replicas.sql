-- Raised while a server works on the inspection, so that the leader can tell a
-- live one on another replica from one that died with its server.
ALTER TABLE inspections ADD COLUMN heartbeat BIGINT NOT NULL DEFAULT 0;

-- With these the reconciler loads a pending request only when it has something due.
ALTER TABLE reservations ADD COLUMN lapses_at BIGINT;
ALTER TABLE reservations ADD COLUMN lapse_reminded BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE reservations SET lapses_at = start_at WHERE state = 'pending';
CREATE INDEX reservations_by_lapse ON reservations (lapse_reminded, lapses_at) WHERE lapses_at IS NOT NULL;
