-- +goose Up
CREATE TABLE eks_access_entries (
    arn           TEXT PRIMARY KEY,
    cluster_id    TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    principal_arn TEXT NOT NULL,
    principal_id  TEXT NOT NULL,
    type          TEXT NOT NULL,
    username      TEXT NOT NULL,
    group_names   TEXT NOT NULL,
    origin        TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    modified_at   BIGINT NOT NULL,
    UNIQUE (cluster_id, principal_arn)
);
CREATE INDEX eks_access_entries_by_principal ON eks_access_entries (cluster_id, principal_id);

CREATE TABLE eks_access_policies (
    entry_arn     TEXT NOT NULL REFERENCES eks_access_entries (arn) ON DELETE CASCADE,
    policy        TEXT NOT NULL,
    scope_type    TEXT NOT NULL,
    namespaces    TEXT NOT NULL,
    associated_at BIGINT NOT NULL,
    modified_at   BIGINT NOT NULL,
    PRIMARY KEY (entry_arn, policy)
);

CREATE TABLE eks_identity_providers (
    arn             TEXT PRIMARY KEY,
    cluster_id      TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    name            TEXT NOT NULL,
    issuer_url      TEXT NOT NULL,
    client_id       TEXT NOT NULL,
    username_claim  TEXT NOT NULL,
    username_prefix TEXT NOT NULL,
    groups_claim    TEXT NOT NULL,
    groups_prefix   TEXT NOT NULL,
    required_claims TEXT NOT NULL,
    UNIQUE (cluster_id, name)
);
