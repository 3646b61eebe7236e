-- +goose Up
CREATE TABLE logs_groups (
    id             BIGINT PRIMARY KEY,
    scope          TEXT NOT NULL,
    name           TEXT NOT NULL,
    class          TEXT NOT NULL,
    retention_days BIGINT NOT NULL,
    protected      BOOLEAN NOT NULL,
    tags           TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    UNIQUE (scope, name)
);

CREATE TABLE logs_streams (
    id         BIGINT PRIMARY KEY,
    group_id   BIGINT NOT NULL REFERENCES logs_groups (id) ON DELETE CASCADE,
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (group_id, name)
);
