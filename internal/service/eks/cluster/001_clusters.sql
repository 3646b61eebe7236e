-- +goose Up
CREATE TABLE eks_clusters (
    id                   TEXT PRIMARY KEY,
    scope                TEXT NOT NULL,
    name                 TEXT NOT NULL,
    status               TEXT NOT NULL,
    generation           BIGINT NOT NULL,
    created_at           BIGINT NOT NULL,
    version              TEXT NOT NULL,
    members              BIGINT NOT NULL DEFAULT 1,
    role_arn             TEXT NOT NULL,
    vpc_id               TEXT NOT NULL,
    subnet_ids           TEXT NOT NULL,
    security_group_ids   TEXT NOT NULL,
    cluster_group_id     TEXT NOT NULL,
    private_endpoint     BOOLEAN NOT NULL,
    public_endpoint      BOOLEAN NOT NULL,
    public_cidrs         TEXT NOT NULL,
    service_cidr         TEXT NOT NULL,
    authentication_mode  TEXT NOT NULL,
    self_managed_addons  BOOLEAN NOT NULL,
    deletion_protection  BOOLEAN NOT NULL,
    support_type         TEXT NOT NULL,
    logs                 TEXT NOT NULL,
    scaling_tier         TEXT NOT NULL,
    remote_node_networks TEXT NOT NULL,
    remote_pod_networks  TEXT NOT NULL,
    zonal_shift          BOOLEAN,
    ca_certificate       BLOB NOT NULL,
    issuer               TEXT NOT NULL,
    endpoint             TEXT NOT NULL,
    deadline             BIGINT NOT NULL,
    issue_code           TEXT NOT NULL,
    issue_message        TEXT NOT NULL,
    UNIQUE (scope, name)
);

CREATE TABLE eks_cluster_secrets (
    cluster_id   TEXT PRIMARY KEY REFERENCES eks_clusters (id) ON DELETE CASCADE,
    token_secret BLOB NOT NULL,
    ca_key       BLOB NOT NULL,
    proxy_ca     BLOB NOT NULL,
    proxy_ca_key BLOB NOT NULL,
    etcd_ca      BLOB NOT NULL,
    etcd_ca_key  BLOB NOT NULL
);

CREATE TABLE eks_encryption (
    cluster_id  TEXT PRIMARY KEY REFERENCES eks_clusters (id) ON DELETE CASCADE,
    key_ref     TEXT NOT NULL,
    key_arn     TEXT NOT NULL,
    grant_id    TEXT NOT NULL,
    wrapped_key BLOB NOT NULL,
    stage       BIGINT NOT NULL
);

CREATE TABLE eks_signing_keys (
    cluster_id  TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    serial      BIGINT NOT NULL,
    private_key BLOB NOT NULL,
    public_key  BLOB NOT NULL,
    created_at  BIGINT NOT NULL,
    replaced_at BIGINT NOT NULL,
    PRIMARY KEY (cluster_id, serial)
);

CREATE TABLE eks_members (
    id              TEXT PRIMARY KEY,
    cluster_id      TEXT NOT NULL REFERENCES eks_clusters (id),
    interface_id    TEXT NOT NULL,
    address         TEXT NOT NULL,
    zone            TEXT NOT NULL DEFAULT '',
    origin          TEXT NOT NULL DEFAULT 'founded',
    peers           TEXT NOT NULL DEFAULT 'null',
    spec_digest     TEXT NOT NULL DEFAULT '',
    role            TEXT NOT NULL DEFAULT 'voter',
    roll            TEXT NOT NULL DEFAULT '',
    standing        TEXT NOT NULL DEFAULT 'serving',
    restarts        BIGINT NOT NULL DEFAULT 0,
    acted_at        BIGINT NOT NULL DEFAULT 0,
    failing_since   BIGINT NOT NULL DEFAULT 0,
    answering_since BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX eks_members_by_cluster ON eks_members (cluster_id);

CREATE TABLE eks_recoveries (
    cluster_id   TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    serial       BIGINT NOT NULL,
    snapshot_id  TEXT NOT NULL,
    assumed_dead TEXT NOT NULL,
    begun_at     BIGINT NOT NULL,
    stage        TEXT NOT NULL,
    attempts     BIGINT NOT NULL,
    problem      TEXT NOT NULL,
    PRIMARY KEY (cluster_id, serial)
);

CREATE TABLE eks_upgrades (
    cluster_id TEXT PRIMARY KEY REFERENCES eks_clusters (id) ON DELETE CASCADE,
    version    TEXT NOT NULL,
    deadline   BIGINT NOT NULL,
    failure    TEXT NOT NULL
);
