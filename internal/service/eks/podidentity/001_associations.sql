-- +goose Up
CREATE TABLE eks_pod_identities (
    id                   TEXT PRIMARY KEY,
    cluster_id           TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    namespace            TEXT NOT NULL,
    service_account      TEXT NOT NULL,
    role_arn             TEXT NOT NULL,
    role_id              TEXT NOT NULL,
    target_role_arn      TEXT NOT NULL,
    disable_session_tags BOOLEAN NOT NULL,
    policy               TEXT NOT NULL,
    owner_arn            TEXT NOT NULL,
    created_at           BIGINT NOT NULL,
    modified_at          BIGINT NOT NULL,
    UNIQUE (cluster_id, namespace, service_account)
);
