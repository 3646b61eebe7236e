-- +goose Up
CREATE TABLE cloudwatch_metrics (
    id         TEXT PRIMARY KEY,
    scope      TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    dimensions TEXT NOT NULL,
    written    BIGINT NOT NULL
);
CREATE INDEX cloudwatch_metrics_by_name ON cloudwatch_metrics (scope, namespace, name);

CREATE TABLE cloudwatch_points (
    metric_id  TEXT NOT NULL,
    resolution BIGINT NOT NULL,
    at         BIGINT NOT NULL,
    unit       TEXT NOT NULL,
    summary    TEXT NOT NULL,
    PRIMARY KEY (metric_id, resolution, at, unit)
);
CREATE INDEX cloudwatch_points_by_age ON cloudwatch_points (resolution, at);

CREATE TABLE cloudwatch_alarms (
    scope           TEXT NOT NULL,
    alarm           TEXT NOT NULL,
    metric_id       TEXT NOT NULL,
    namespace       TEXT NOT NULL,
    name            TEXT NOT NULL,
    dimensions      TEXT NOT NULL,
    description     TEXT NOT NULL,
    actions_enabled BOOLEAN,
    statistic       TEXT NOT NULL,
    unit            TEXT NOT NULL,
    period          BIGINT NOT NULL,
    periods         BIGINT NOT NULL,
    needed          BIGINT,
    threshold       TEXT NOT NULL,
    comparison      TEXT NOT NULL,
    treatment       TEXT NOT NULL,
    configured      BIGINT NOT NULL,
    state           TEXT NOT NULL,
    reason          TEXT NOT NULL,
    reason_data     TEXT NOT NULL,
    state_since     BIGINT NOT NULL,
    tags            TEXT NOT NULL,
    PRIMARY KEY (scope, alarm)
);
CREATE INDEX cloudwatch_alarms_by_metric ON cloudwatch_alarms (metric_id);

CREATE TABLE cloudwatch_history (
    id      TEXT PRIMARY KEY,
    scope   TEXT NOT NULL,
    alarm   TEXT NOT NULL,
    at      BIGINT NOT NULL,
    kind    TEXT NOT NULL,
    summary TEXT NOT NULL,
    data    TEXT NOT NULL
);
CREATE INDEX cloudwatch_history_by_alarm ON cloudwatch_history (scope, alarm, id);
CREATE INDEX cloudwatch_history_by_age ON cloudwatch_history (at);
