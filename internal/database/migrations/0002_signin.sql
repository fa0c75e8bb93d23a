CREATE TABLE signing_keys (
    id      SERIAL_KEY,
    secret  BYTES NOT NULL,
    made_at BIGINT NOT NULL
);

-- A token works only while its row is here and not revoked.
CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    label      TEXT NOT NULL,
    key_id     BIGINT NOT NULL REFERENCES signing_keys,
    issued_at  BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    revoked_at BIGINT
);
CREATE INDEX tokens_by_owner ON tokens (owner, expires_at);

-- The munge credentials that have been used lately.
CREATE TABLE used_nonces (
    nonce   TEXT PRIMARY KEY,
    used_at BIGINT NOT NULL
);
CREATE INDEX used_nonces_by_age ON used_nonces (used_at);
