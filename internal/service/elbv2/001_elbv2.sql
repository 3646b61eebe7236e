-- +goose Up
CREATE TABLE elbv2_balancers (
    id         TEXT PRIMARY KEY,
    arn        TEXT NOT NULL UNIQUE,
    scope      TEXT NOT NULL,
    name       TEXT NOT NULL,
    is_network BOOLEAN NOT NULL,
    scheme     TEXT NOT NULL,
    vpc_id     TEXT NOT NULL,
    created    BIGINT NOT NULL,
    nodes      TEXT NOT NULL,
    group_ids  TEXT NOT NULL,
    tags       TEXT NOT NULL,
    cross_zone BOOLEAN NOT NULL,
    protected  BOOLEAN NOT NULL,
    UNIQUE (scope, name)
);

CREATE TABLE elbv2_groups (
    arn            TEXT PRIMARY KEY,
    scope          TEXT NOT NULL,
    name           TEXT NOT NULL,
    vpc_id         TEXT NOT NULL,
    port           BIGINT NOT NULL,
    targets        TEXT NOT NULL,
    tags           TEXT NOT NULL,
    keeps_client   BOOLEAN NOT NULL,
    proxy_protocol BOOLEAN NOT NULL,
    check_protocol TEXT NOT NULL,
    check_port     TEXT NOT NULL,
    check_path     TEXT NOT NULL,
    check_codes    TEXT NOT NULL,
    check_interval BIGINT NOT NULL,
    check_timeout  BIGINT NOT NULL,
    check_passes   BIGINT NOT NULL,
    check_failures BIGINT NOT NULL,
    UNIQUE (scope, name)
);

CREATE TABLE elbv2_listeners (
    arn          TEXT PRIMARY KEY,
    scope        TEXT NOT NULL,
    balancer_arn TEXT NOT NULL REFERENCES elbv2_balancers (arn) ON DELETE CASCADE,
    group_arn    TEXT NOT NULL REFERENCES elbv2_groups (arn),
    port         BIGINT NOT NULL,
    tags         TEXT NOT NULL,
    UNIQUE (balancer_arn, port)
);
CREATE INDEX elbv2_listeners_by_group ON elbv2_listeners (group_arn);
