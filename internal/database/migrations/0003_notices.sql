-- Each recipient's notices leave in the order in which they were made.
DROP INDEX outbox_by_due;
CREATE INDEX outbox_in_order ON outbox (channel, recipient, id);

-- Jobs that the leader is still to cancel.
CREATE TABLE job_cancellations (
    reservation_id BIGINT NOT NULL REFERENCES reservations,
    job            TEXT NOT NULL,
    PRIMARY KEY (reservation_id, job)
);

-- A Unix account has at most one Slack account, and the other way round.
CREATE TABLE slack_links (
    username  TEXT PRIMARY KEY,
    slack_id  TEXT NOT NULL UNIQUE,
    by_hand   BOOLEAN NOT NULL,
    linked_at BIGINT NOT NULL
);

CREATE TABLE link_codes (
    username   TEXT PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE,
    expires_at BIGINT NOT NULL
);

-- The messages in the admins' channel that show a request.
CREATE TABLE slack_posts (
    reservation_id BIGINT NOT NULL REFERENCES reservations,
    channel        TEXT NOT NULL,
    ts             TEXT NOT NULL,
    PRIMARY KEY (reservation_id, channel, ts)
);

CREATE TABLE calendars (
    username TEXT PRIMARY KEY,
    secret   TEXT NOT NULL UNIQUE
);
