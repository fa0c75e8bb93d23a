-- The one-time links that have not been used. Only a digest of each is kept.
CREATE TABLE signin_links (
    digest     TEXT PRIMARY KEY,
    username   TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- The end of the token that asked for it, which its session does not outlive.
    not_after  BIGINT
);
