-- +goose Up
CREATE TABLE cloudcontrol_requests (
    token      TEXT PRIMARY KEY,
    scope      TEXT NOT NULL,
    type       TEXT NOT NULL,
    identifier TEXT NOT NULL,
    operation  TEXT NOT NULL,
    status     TEXT NOT NULL,
    message    TEXT NOT NULL,
    error_code TEXT NOT NULL,
    updated    BIGINT NOT NULL,
    actor      TEXT NOT NULL,
    uid        TEXT NOT NULL,
    desired    TEXT NOT NULL,
    previous   TEXT NOT NULL,
    progress   TEXT NOT NULL
);
CREATE INDEX cloudcontrol_requests_by_resource ON cloudcontrol_requests (scope, type, identifier);
