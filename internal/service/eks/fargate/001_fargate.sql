-- +goose Up
CREATE TABLE eks_fargate_profiles (
    id             TEXT PRIMARY KEY,
    cluster_id     TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    name           TEXT NOT NULL,
    arn            TEXT NOT NULL,
    account        TEXT NOT NULL,
    status         TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    role_arn       TEXT NOT NULL,
    role_id        TEXT NOT NULL,
    subnet_ids     TEXT NOT NULL,
    selectors      TEXT NOT NULL,
    drain_deadline BIGINT NOT NULL,
    UNIQUE (cluster_id, name)
);

CREATE TABLE eks_fargate_workers (
    id             TEXT PRIMARY KEY,
    cluster_id     TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    profile_id     TEXT NOT NULL REFERENCES eks_fargate_profiles (id) ON DELETE CASCADE,
    namespace      TEXT NOT NULL,
    pod_name       TEXT NOT NULL,
    pod_uid        TEXT NOT NULL,
    node_name      TEXT NOT NULL,
    interface_id   TEXT NOT NULL,
    capacity       TEXT NOT NULL,
    join_deadline  BIGINT NOT NULL,
    patching       BOOLEAN NOT NULL,
    termination_at BIGINT NOT NULL,
    refusal        TEXT NOT NULL,
    UNIQUE (cluster_id, pod_uid)
);
