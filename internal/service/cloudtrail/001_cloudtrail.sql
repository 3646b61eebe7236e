-- +goose Up
CREATE TABLE cloudtrail_trails (
    id                 TEXT PRIMARY KEY,
    account            TEXT NOT NULL,
    region             TEXT NOT NULL,
    name               TEXT NOT NULL,
    bucket             TEXT NOT NULL,
    prefix             TEXT NOT NULL,
    global_events      BOOLEAN NOT NULL,
    multi_region       BOOLEAN NOT NULL,
    selectors          TEXT NOT NULL,
    advanced_selectors TEXT NOT NULL,
    tags               TEXT NOT NULL,
    logging            BOOLEAN NOT NULL,
    started            BIGINT NOT NULL,
    stopped            BIGINT NOT NULL,
    UNIQUE (account, region, name)
);

CREATE TABLE cloudtrail_deliveries (
    trail_id  TEXT PRIMARY KEY REFERENCES cloudtrail_trails (id) ON DELETE CASCADE,
    attempted BIGINT NOT NULL,
    succeeded BIGINT NOT NULL,
    failure   TEXT NOT NULL
);

CREATE TABLE cloudtrail_pending (
    trail_id   TEXT NOT NULL REFERENCES cloudtrail_trails (id) ON DELETE CASCADE,
    event_time BIGINT NOT NULL,
    event_id   TEXT NOT NULL,
    region     TEXT NOT NULL,
    event      TEXT NOT NULL,
    PRIMARY KEY (trail_id, event_time, event_id)
);
