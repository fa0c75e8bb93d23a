-- Interactive allocations as the scheduler last showed them. None has a bill.
CREATE TABLE allocations (
    id             SERIAL_KEY,
    job            TEXT NOT NULL,
    username       TEXT NOT NULL,
    account        TEXT NOT NULL,
    partition_name TEXT NOT NULL,
    reservation_id BIGINT NOT NULL,
    state          TEXT NOT NULL,
    nodes          BIGINT NOT NULL,
    rate           BIGINT NOT NULL,
    start_at       BIGINT,
    end_at         BIGINT,
    idle_since     BIGINT,
    seen_at        BIGINT,
    reminded_at    BIGINT,
    warned         BOOLEAN NOT NULL,
    ending         BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX allocations_by_state ON allocations (state, id);
CREATE INDEX allocations_by_user ON allocations (username, id);

ALTER TABLE outbox ADD COLUMN allocation_id BIGINT NOT NULL DEFAULT 0;
