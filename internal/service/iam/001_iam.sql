-- +goose Up
CREATE TABLE iam_entities (
    id          TEXT PRIMARY KEY,
    account     TEXT NOT NULL,
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    folded_name TEXT NOT NULL,
    path        TEXT NOT NULL,
    arn         TEXT NOT NULL UNIQUE,
    tags        TEXT NOT NULL,
    created     BIGINT NOT NULL,
    UNIQUE (account, kind, folded_name)
);

CREATE TABLE iam_roles (
    entity_id      TEXT PRIMARY KEY REFERENCES iam_entities (id) ON DELETE CASCADE,
    trust_policy   TEXT NOT NULL,
    trusted_ids    TEXT NOT NULL,
    description    TEXT NOT NULL,
    max_session    BIGINT NOT NULL,
    linked_service TEXT NOT NULL,
    last_used      BIGINT NOT NULL,
    last_region    TEXT NOT NULL
);

CREATE TABLE iam_policies (
    entity_id       TEXT PRIMARY KEY REFERENCES iam_entities (id) ON DELETE CASCADE,
    description     TEXT NOT NULL,
    default_version BIGINT NOT NULL,
    last_version    BIGINT NOT NULL,
    updated         BIGINT NOT NULL
);

CREATE TABLE iam_policy_versions (
    policy_id TEXT NOT NULL REFERENCES iam_entities (id) ON DELETE CASCADE,
    number    BIGINT NOT NULL,
    document  TEXT NOT NULL,
    created   BIGINT NOT NULL,
    PRIMARY KEY (policy_id, number)
);

CREATE TABLE iam_inline_policies (
    holder_id   TEXT NOT NULL REFERENCES iam_entities (id),
    folded_name TEXT NOT NULL,
    name        TEXT NOT NULL,
    document    TEXT NOT NULL,
    id          TEXT NOT NULL,
    PRIMARY KEY (holder_id, folded_name)
);

CREATE TABLE iam_attachments (
    holder_id  TEXT NOT NULL REFERENCES iam_entities (id) ON DELETE CASCADE,
    purpose    TEXT NOT NULL,
    policy_arn TEXT NOT NULL,
    account    TEXT NOT NULL,
    PRIMARY KEY (holder_id, purpose, policy_arn)
);
CREATE INDEX iam_attachments_by_policy ON iam_attachments (account, policy_arn);

CREATE TABLE iam_memberships (
    member_id    TEXT NOT NULL REFERENCES iam_entities (id),
    container_id TEXT NOT NULL REFERENCES iam_entities (id),
    PRIMARY KEY (member_id, container_id)
);
CREATE INDEX iam_memberships_by_container ON iam_memberships (container_id);

CREATE TABLE iam_providers (
    entity_id   TEXT PRIMARY KEY REFERENCES iam_entities (id) ON DELETE CASCADE,
    client_ids  TEXT NOT NULL,
    thumbprints TEXT NOT NULL
);

CREATE TABLE iam_access_keys (
    id       TEXT PRIMARY KEY,
    owner_id TEXT NOT NULL REFERENCES iam_entities (id),
    secret   TEXT NOT NULL,
    status   TEXT NOT NULL,
    operator BOOLEAN NOT NULL,
    created  BIGINT NOT NULL
);
CREATE INDEX iam_access_keys_by_owner ON iam_access_keys (owner_id);

CREATE TABLE iam_sessions (
    id              TEXT PRIMARY KEY,
    owner_id        TEXT NOT NULL REFERENCES iam_entities (id),
    secret          TEXT NOT NULL,
    token_digest    BLOB NOT NULL,
    kind            TEXT NOT NULL,
    name            TEXT NOT NULL,
    source_identity TEXT NOT NULL,
    tags            TEXT NOT NULL,
    transitive_tags TEXT NOT NULL,
    policy          TEXT NOT NULL,
    policy_arns     TEXT NOT NULL,
    provider_keys   TEXT NOT NULL,
    issued          BIGINT NOT NULL,
    expires         BIGINT NOT NULL
);
CREATE INDEX iam_sessions_by_owner ON iam_sessions (owner_id);
CREATE INDEX iam_sessions_by_expiry ON iam_sessions (expires);

CREATE TABLE iam_ended_keys (
    id     TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    ended  BIGINT NOT NULL
);

CREATE TABLE iam_deletion_tasks (
    id       TEXT PRIMARY KEY,
    account  TEXT NOT NULL,
    role_arn TEXT NOT NULL,
    status   TEXT NOT NULL,
    reason   TEXT NOT NULL,
    used_by  TEXT NOT NULL
);
