-- +goose Up
CREATE TABLE logs_events (
    group_id  BIGINT NOT NULL,
    stream_id BIGINT NOT NULL,
    stamp     BIGINT NOT NULL,
    serial    BIGINT NOT NULL,
    ingested  BIGINT NOT NULL,
    message   BLOB NOT NULL
);
CREATE UNIQUE INDEX logs_events_by_group ON logs_events (group_id, stamp, stream_id, serial);
CREATE UNIQUE INDEX logs_events_by_stream ON logs_events (stream_id, stamp, serial);

CREATE TABLE logs_tallies (
    stream_id     BIGINT PRIMARY KEY,
    group_id      BIGINT NOT NULL,
    serial        BIGINT NOT NULL,
    bytes         BIGINT NOT NULL,
    first_stamp   BIGINT NOT NULL,
    last_stamp    BIGINT NOT NULL,
    last_ingested BIGINT NOT NULL
);
CREATE INDEX logs_tallies_by_group ON logs_tallies (group_id);

CREATE TABLE logs_cursors (
    owner    TEXT NOT NULL,
    source   TEXT NOT NULL,
    position TEXT NOT NULL,
    PRIMARY KEY (owner, source)
);
