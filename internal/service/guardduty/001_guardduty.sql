-- +goose Up
CREATE TABLE guardduty_detectors (
    id             TEXT PRIMARY KEY,
    scope          TEXT NOT NULL UNIQUE,
    enabled        BOOLEAN NOT NULL,
    audit_logs     BOOLEAN NOT NULL,
    watching_since BIGINT NOT NULL,
    frequency      TEXT NOT NULL,
    role_arn       TEXT NOT NULL,
    tags           TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    updated_at     BIGINT NOT NULL
);

CREATE TABLE guardduty_findings (
    id          TEXT PRIMARY KEY,
    detector_id TEXT NOT NULL REFERENCES guardduty_detectors (id) ON DELETE CASCADE,
    subject     TEXT NOT NULL,
    archived    BOOLEAN NOT NULL,
    count       BIGINT NOT NULL,
    first_seen  BIGINT NOT NULL,
    last_seen   BIGINT NOT NULL,
    created_at  BIGINT NOT NULL,
    updated_at  BIGINT NOT NULL,
    publish_at  BIGINT NOT NULL,
    latest      BLOB NOT NULL
);
CREATE INDEX guardduty_findings_by_subject ON guardduty_findings (detector_id, subject);

CREATE TABLE guardduty_counted (
    detector_id TEXT NOT NULL REFERENCES guardduty_detectors (id) ON DELETE CASCADE,
    request     TEXT NOT NULL,
    serial      BIGINT NOT NULL,
    PRIMARY KEY (detector_id, request)
);
CREATE INDEX guardduty_counted_by_serial ON guardduty_counted (detector_id, serial);
