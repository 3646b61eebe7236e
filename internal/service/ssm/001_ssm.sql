-- +goose Up
CREATE TABLE ssm_parameters (
    scope       TEXT NOT NULL,
    name        TEXT NOT NULL,
    type        TEXT NOT NULL,
    value       TEXT NOT NULL,
    version     BIGINT NOT NULL,
    modified    BIGINT NOT NULL,
    modified_by TEXT NOT NULL,
    description TEXT NOT NULL,
    pattern     TEXT NOT NULL,
    tags        TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);
