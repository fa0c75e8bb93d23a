-- The Unix account behind each name that Perch has met, so that a name which
-- passes to another person does not take its credentials and rights along.
CREATE TABLE accounts (
    username   TEXT PRIMARY KEY,
    -- -1 if the name has had no account since Perch first looked.
    uid        BIGINT NOT NULL,
    has_shell  BOOLEAN NOT NULL,
    -- The seconds for which a running server has found it closed.
    closed_for BIGINT NOT NULL,
    checked_at BIGINT NOT NULL
);

-- One identity at a provider is one account, and the other way round.
CREATE TABLE oidc_identities (
    issuer    TEXT NOT NULL,
    subject   TEXT NOT NULL,
    username  TEXT NOT NULL,
    -- It was used in a browser that the account itself had signed in.
    confirmed BOOLEAN NOT NULL,
    bound_at  BIGINT NOT NULL,
    PRIMARY KEY (issuer, subject),
    UNIQUE (username, issuer)
);

-- Each type of scheduler that a server has used with this database.
CREATE TABLE known_schedulers (type TEXT PRIMARY KEY);

-- Reservations that a restore found in the scheduler and not in the backup.
-- An approval of the same terms takes one up.
CREATE TABLE unrecorded_reservations (
    name       TEXT PRIMARY KEY,
    partitions TEXT NOT NULL,
    users      TEXT NOT NULL,
    nodes      BIGINT NOT NULL,
    start_at   BIGINT NOT NULL,
    end_at     BIGINT NOT NULL
);
