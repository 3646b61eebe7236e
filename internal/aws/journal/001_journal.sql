-- +goose Up
CREATE TABLE journal (
    request_id    TEXT PRIMARY KEY,
    recorded_at   BIGINT NOT NULL,
    event_time    BIGINT NOT NULL,
    scope         TEXT NOT NULL,
    service       TEXT NOT NULL,
    operation     TEXT NOT NULL,
    read_only     BOOLEAN NOT NULL,
    caller_kind   TEXT NOT NULL,
    caller_arn    TEXT NOT NULL,
    caller_id     TEXT NOT NULL,
    access_key_id TEXT NOT NULL,
    source        TEXT NOT NULL,
    user_agent    TEXT NOT NULL,
    error_code    TEXT NOT NULL,
    error_message TEXT NOT NULL,
    explanation   TEXT NOT NULL,

    caller_account  TEXT NOT NULL,
    entity_id       TEXT NOT NULL,
    entity_arn      TEXT NOT NULL,
    session_issued  BIGINT NOT NULL,
    source_identity TEXT NOT NULL,
    request         TEXT NOT NULL,
    response        TEXT NOT NULL,
    resources       TEXT NOT NULL,

    event_id      TEXT NOT NULL,
    username      TEXT NOT NULL,
    resource_keys TEXT NOT NULL
);
CREATE INDEX journal_events ON journal (scope, event_time) WHERE event_id <> '';
CREATE INDEX journal_by_time ON journal (recorded_at);
CREATE INDEX journal_denials ON journal (recorded_at) WHERE explanation <> '';

CREATE TABLE journal_outbox (
    recorded_at BIGINT NOT NULL,
    request_id  TEXT NOT NULL,
    PRIMARY KEY (recorded_at, request_id)
);
