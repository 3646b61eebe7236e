-- +goose Up
-- A lease's row is never deleted, so that an epoch is never used twice.
CREATE TABLE leases (
    resource TEXT PRIMARY KEY,
    host     TEXT NOT NULL,
    epoch    BIGINT NOT NULL,
    released BOOLEAN NOT NULL,
    dropped  BIGINT NOT NULL
);

CREATE TABLE heartbeats (
    name         TEXT PRIMARY KEY,
    beat_at      BIGINT NOT NULL,
    steady_since BIGINT NOT NULL
);
