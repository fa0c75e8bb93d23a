-- A token, a browser's session or a link ends with the token that asked for it.
ALTER TABLE tokens ADD COLUMN parent TEXT NOT NULL DEFAULT '';
CREATE INDEX tokens_by_parent ON tokens (parent);
ALTER TABLE signin_links ADD COLUMN parent TEXT NOT NULL DEFAULT '';

-- The idempotency key of the request that made a token.
ALTER TABLE tokens ADD COLUMN order_key TEXT NOT NULL DEFAULT '';

-- An inspection stays on record after its report has been deleted.
ALTER TABLE inspections ADD COLUMN report_deleted_at BIGINT;
CREATE INDEX reports_by_age ON inspections (finished_at) WHERE report IS NOT NULL;
CREATE INDEX inspections_by_owner ON inspections (owner);
