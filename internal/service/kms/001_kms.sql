-- +goose Up
CREATE TABLE kms_keys (
    id             TEXT PRIMARY KEY,
    scope          TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    description    TEXT NOT NULL,
    enabled        BOOLEAN NOT NULL,
    deletion_at    BIGINT NOT NULL,
    secret         BLOB NOT NULL,
    rotations      BIGINT NOT NULL,
    rotating_since BIGINT NOT NULL,
    rotation_days  BIGINT NOT NULL,
    policy         TEXT NOT NULL,
    bindings       TEXT NOT NULL,
    tags           TEXT NOT NULL
);
CREATE INDEX kms_keys_by_scope ON kms_keys (scope, id);

CREATE TABLE kms_aliases (
    scope      TEXT NOT NULL,
    name       TEXT NOT NULL,
    id         TEXT NOT NULL,
    key_id     TEXT NOT NULL REFERENCES kms_keys (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (scope, name)
);
CREATE INDEX kms_aliases_by_key ON kms_aliases (key_id);

CREATE TABLE kms_grants (
    id              TEXT PRIMARY KEY,
    key_id          TEXT NOT NULL REFERENCES kms_keys (id) ON DELETE CASCADE,
    name            TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    issuing_account TEXT NOT NULL,
    grantee         TEXT NOT NULL,
    grantee_id      TEXT NOT NULL,
    retiree         TEXT NOT NULL,
    retiree_id      TEXT NOT NULL,
    operations      TEXT NOT NULL,
    context_equals  TEXT NOT NULL,
    context_subset  TEXT NOT NULL
);
CREATE INDEX kms_grants_by_key ON kms_grants (key_id);
