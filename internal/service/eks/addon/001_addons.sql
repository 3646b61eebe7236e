-- +goose Up
CREATE TABLE eks_addons (
    id              TEXT PRIMARY KEY,
    cluster_id      TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    name            TEXT NOT NULL,
    arn             TEXT NOT NULL,
    namespace       TEXT NOT NULL,
    generation      BIGINT NOT NULL,
    created_at      BIGINT NOT NULL,
    modified_at     BIGINT NOT NULL,
    version         TEXT NOT NULL,
    config          TEXT NOT NULL,
    role_arn        TEXT NOT NULL,
    manifest        BLOB NOT NULL,
    next_version    TEXT NOT NULL,
    next_config     TEXT NOT NULL,
    next_role_arn   TEXT NOT NULL,
    next_manifest   BLOB NOT NULL,
    role_changes    BLOB NOT NULL,
    update_id       TEXT NOT NULL,
    resolve         TEXT NOT NULL,
    prior_status    TEXT NOT NULL,
    status          TEXT NOT NULL,
    step            TEXT NOT NULL,
    deadline        BIGINT NOT NULL,
    installed       BOOLEAN NOT NULL,
    issue_code      TEXT NOT NULL,
    issue_message   TEXT NOT NULL,
    issue_resources TEXT NOT NULL,
    UNIQUE (cluster_id, name)
);

CREATE TABLE eks_addon_objects (
    cluster_id TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    api_group  TEXT NOT NULL,
    version    TEXT NOT NULL,
    kind       TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    addon      TEXT NOT NULL,
    custody    TEXT NOT NULL,
    PRIMARY KEY (cluster_id, api_group, kind, namespace, name)
);
