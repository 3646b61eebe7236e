-- +goose Up
CREATE TABLE eks_tags (
    arn        TEXT PRIMARY KEY,
    scope      TEXT NOT NULL,
    cluster_id TEXT NOT NULL,
    tags       TEXT NOT NULL
);
CREATE INDEX eks_tags_by_cluster ON eks_tags (cluster_id);

CREATE TABLE eks_updates (
    id              TEXT PRIMARY KEY,
    cluster_id      TEXT NOT NULL,
    subject_id      TEXT NOT NULL,
    type            TEXT NOT NULL,
    status          TEXT NOT NULL,
    param_types     TEXT NOT NULL,
    param_values    TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    error_code      TEXT NOT NULL,
    error_message   TEXT NOT NULL,
    error_resources TEXT NOT NULL
);
CREATE INDEX eks_updates_by_subject ON eks_updates (subject_id);
CREATE INDEX eks_updates_by_cluster ON eks_updates (cluster_id);
