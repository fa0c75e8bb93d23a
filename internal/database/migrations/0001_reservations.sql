-- Times are Unix seconds, amounts millionths of the site's unit, and lists JSON.

CREATE TABLE projects (
    handle     TEXT PRIMARY KEY,
    title      TEXT NOT NULL,
    account    TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE members (
    project  TEXT NOT NULL REFERENCES projects,
    username TEXT NOT NULL,
    is_lead  BOOLEAN NOT NULL,
    PRIMARY KEY (project, username)
);
CREATE INDEX members_by_user ON members (username);

CREATE TABLE reservations (
    id             SERIAL_KEY,
    project        TEXT NOT NULL REFERENCES projects,
    owner          TEXT NOT NULL,
    state          TEXT NOT NULL,
    partition_name TEXT NOT NULL,
    nodes          BIGINT NOT NULL,
    start_at       BIGINT NOT NULL,
    end_at         BIGINT NOT NULL,
    users          TEXT NOT NULL,
    reason         TEXT NOT NULL,
    program        TEXT NOT NULL,
    watch_hangs    BOOLEAN NOT NULL,
    auto_release   BIGINT NOT NULL,
    requested_at   BIGINT NOT NULL,
    decided_by     TEXT NOT NULL,
    note           TEXT NOT NULL,
    amended        BOOLEAN NOT NULL,
    rate           BIGINT NOT NULL,
    full_block     BOOLEAN NOT NULL,
    scheduler_name TEXT NOT NULL,
    when_idle      BOOLEAN NOT NULL,
    idle_since     BIGINT,
    snoozed_until  BIGINT,
    released_at    BIGINT,
    seen_at        BIGINT,
    revision       BIGINT NOT NULL,
    book           TEXT NOT NULL
);
CREATE INDEX reservations_by_project ON reservations (project, id);
CREATE INDEX reservations_by_owner ON reservations (owner, id);
CREATE INDEX reservations_by_state ON reservations (state, id);
CREATE INDEX reservations_by_start ON reservations (state, start_at);

-- Who, besides its owner, may use a reservation.
CREATE TABLE guests (
    username       TEXT NOT NULL,
    reservation_id BIGINT NOT NULL REFERENCES reservations,
    PRIMARY KEY (username, reservation_id)
);

-- Every name that this installation has given to the scheduler.
CREATE TABLE scheduler_names (
    name           TEXT PRIMARY KEY,
    reservation_id BIGINT NOT NULL REFERENCES reservations
);

CREATE TABLE jobs (
    id             SERIAL_KEY,
    reservation_id BIGINT NOT NULL REFERENCES reservations,
    job            TEXT NOT NULL,
    name           TEXT NOT NULL,
    username       TEXT NOT NULL,
    nodes          BIGINT NOT NULL,
    start_at       BIGINT NOT NULL,
    end_at         BIGINT
);
CREATE INDEX jobs_by_reservation ON jobs (reservation_id, id);
CREATE INDEX jobs_running ON jobs (reservation_id) WHERE end_at IS NULL;

CREATE TABLE ledger_entries (
    id             SERIAL_KEY,
    project        TEXT NOT NULL REFERENCES projects,
    kind           TEXT NOT NULL,
    amount         BIGINT NOT NULL,
    reservation_id BIGINT NOT NULL,
    node_seconds   BIGINT NOT NULL,
    dated_at       BIGINT NOT NULL,
    until_at       BIGINT,
    posted_at      BIGINT NOT NULL,
    actor          TEXT NOT NULL,
    reason         TEXT NOT NULL
);
CREATE INDEX ledger_by_date ON ledger_entries (project, dated_at);
CREATE INDEX ledger_by_reservation ON ledger_entries (reservation_id);

-- The sums of each project's entries, kept in the entries' own transactions.
CREATE TABLE balances (
    project TEXT PRIMARY KEY REFERENCES projects,
    granted BIGINT NOT NULL,
    charged BIGINT NOT NULL,
    held    BIGINT NOT NULL
);

CREATE TABLE events (
    id             SERIAL_KEY,
    at             BIGINT NOT NULL,
    actor          TEXT NOT NULL,
    via            TEXT NOT NULL,
    action         TEXT NOT NULL,
    project        TEXT NOT NULL,
    reservation_id BIGINT NOT NULL,
    detail         TEXT NOT NULL
);
CREATE INDEX events_by_project ON events (project, id);
CREATE INDEX events_by_reservation ON events (reservation_id, id);

CREATE TABLE outbox (
    id             SERIAL_KEY,
    channel        TEXT NOT NULL,
    recipient      TEXT NOT NULL,
    kind           TEXT NOT NULL,
    reservation_id BIGINT NOT NULL,
    inspection_id  BIGINT NOT NULL,
    detail         TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    attempts       BIGINT NOT NULL,
    due_at         BIGINT NOT NULL
);
CREATE INDEX outbox_by_due ON outbox (channel, due_at);

CREATE TABLE inspections (
    id             SERIAL_KEY,
    reservation_id BIGINT NOT NULL REFERENCES reservations,
    kind           TEXT NOT NULL,
    job            TEXT NOT NULL,
    owner          TEXT NOT NULL,
    requested_by   TEXT NOT NULL,
    state          TEXT NOT NULL,
    shared         BOOLEAN NOT NULL,
    findings       BOOLEAN NOT NULL,
    summary        TEXT NOT NULL,
    report         BYTES,
    started_at     BIGINT NOT NULL,
    finished_at    BIGINT
);
CREATE INDEX inspections_by_reservation ON inspections (reservation_id, id);
CREATE INDEX inspections_running ON inspections (started_at) WHERE state = 'running';

CREATE TABLE idempotency_keys (
    username    TEXT NOT NULL,
    name        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    subject     BIGINT NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (username, name)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

-- One counter, raised by each change that the reconciler must see at once,
-- since it may run in another process.
CREATE TABLE wakeups (count BIGINT NOT NULL);
INSERT INTO wakeups VALUES (0);
