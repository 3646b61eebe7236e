-- +goose Up
CREATE TABLE autoscaling_groups (
    id               TEXT PRIMARY KEY,
    scope            TEXT NOT NULL,
    name             TEXT NOT NULL,
    owner            TEXT NOT NULL,
    template_id      TEXT NOT NULL,
    template_name    TEXT NOT NULL,
    template_version BIGINT NOT NULL,
    instance_types   TEXT NOT NULL,
    subnet_ids       TEXT NOT NULL,
    zones            TEXT NOT NULL,
    spot             BOOLEAN NOT NULL,
    min_size         BIGINT NOT NULL,
    max_size         BIGINT NOT NULL,
    desired          BIGINT NOT NULL,
    tags             TEXT NOT NULL,
    created          BIGINT NOT NULL,
    deleting         BOOLEAN NOT NULL,
    increases        BIGINT NOT NULL,
    failures         BIGINT NOT NULL,
    failure_code     TEXT NOT NULL,
    failure_message  TEXT NOT NULL,
    retry_at         BIGINT NOT NULL,
    UNIQUE (scope, name)
);

CREATE TABLE autoscaling_members (
    instance_id      TEXT PRIMARY KEY,
    group_id         TEXT NOT NULL REFERENCES autoscaling_groups (id),
    lifecycle_state  TEXT NOT NULL,
    healthy          BOOLEAN NOT NULL,
    instance_type    TEXT NOT NULL,
    subnet_id        TEXT NOT NULL,
    zone             TEXT NOT NULL,
    template_version BIGINT NOT NULL,
    launched         BIGINT NOT NULL,
    activity_id      TEXT NOT NULL
);
CREATE INDEX autoscaling_members_by_group ON autoscaling_members (group_id);

CREATE TABLE autoscaling_activities (
    id             TEXT PRIMARY KEY,
    scope          TEXT NOT NULL,
    group_id       TEXT NOT NULL,
    group_name     TEXT NOT NULL,
    description    TEXT NOT NULL,
    cause          TEXT NOT NULL,
    subnet_id      TEXT NOT NULL,
    zone           TEXT NOT NULL,
    status         TEXT NOT NULL,
    status_message TEXT NOT NULL,
    started        BIGINT NOT NULL,
    ended          BIGINT NOT NULL
);
CREATE INDEX autoscaling_activities_by_time ON autoscaling_activities (scope, started);
