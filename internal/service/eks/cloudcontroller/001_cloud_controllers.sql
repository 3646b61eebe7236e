-- +goose Up
CREATE TABLE eks_cloud_controllers (
    cluster_id   TEXT PRIMARY KEY REFERENCES eks_clusters (id) ON DELETE CASCADE,
    machine_id   TEXT NOT NULL,
    interface_id TEXT NOT NULL,
    version      TEXT NOT NULL
);
