-- +goose Up
CREATE TABLE events_buses (
    scope       TEXT NOT NULL,
    name        TEXT NOT NULL,
    description TEXT NOT NULL,
    created     BIGINT NOT NULL,
    tags        TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);

CREATE TABLE events_rules (
    id          TEXT PRIMARY KEY,
    scope       TEXT NOT NULL,
    bus         TEXT NOT NULL,
    name        TEXT NOT NULL,
    description TEXT NOT NULL,
    pattern     TEXT NOT NULL,
    state       TEXT NOT NULL,
    targets     TEXT NOT NULL,
    tags        TEXT NOT NULL,
    UNIQUE (scope, bus, name)
);

CREATE TABLE events_backlog (
    id       TEXT PRIMARY KEY,
    body     TEXT NOT NULL,
    rule_ids TEXT NOT NULL,
    ingested BIGINT NOT NULL
);
