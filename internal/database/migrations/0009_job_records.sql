-- What the scheduler said of a job, which it soon forgets.
ALTER TABLE jobs ADD COLUMN recorded BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE jobs ADD COLUMN output TEXT;
ALTER TABLE jobs ADD COLUMN work_dir TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN outcome TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN exit_code BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN exit_signal BIGINT NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_id ON jobs (reservation_id, job);
CREATE INDEX jobs_by_user ON jobs (username, start_at);

-- A reservation that is over, and whose last jobs are still to be read.
ALTER TABLE reservations ADD COLUMN closing BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX reservations_closing ON reservations (id) WHERE closing;
