-- +goose Up
CREATE TABLE eks_bootstrap_workers (
    cluster_id   TEXT PRIMARY KEY REFERENCES eks_clusters (id) ON DELETE CASCADE,
    machine_id   TEXT NOT NULL,
    node_name    TEXT NOT NULL,
    interface_id TEXT NOT NULL
);
