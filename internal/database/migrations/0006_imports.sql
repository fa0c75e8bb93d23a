-- How much of each allocation imports have granted, so that a repeat grants
-- only what is new. A source that names no allocation has the name ''.
CREATE TABLE imported_grants (
    project    TEXT NOT NULL REFERENCES projects,
    allocation TEXT NOT NULL,
    amount     BIGINT NOT NULL,
    PRIMARY KEY (project, allocation)
);
