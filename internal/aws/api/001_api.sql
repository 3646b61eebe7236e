-- +goose Up
CREATE TABLE client_tokens (
    scope       TEXT NOT NULL,
    operation   TEXT NOT NULL,
    token       TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    result_id   TEXT NOT NULL,
    PRIMARY KEY (scope, operation, token, fingerprint)
);

CREATE TABLE quotas (
    name  TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);
