-- +goose Up
CREATE TABLE eks_spares (
    cluster_id     TEXT PRIMARY KEY,
    member_id      TEXT NOT NULL,
    version        TEXT NOT NULL,
    service_cidr   TEXT NOT NULL,
    issuer         TEXT NOT NULL,
    started_at     BIGINT NOT NULL,
    taken          BOOLEAN NOT NULL,
    ca_certificate BLOB NOT NULL,
    signing_key    BLOB NOT NULL,
    token_secret   BLOB NOT NULL,
    ca_key         BLOB NOT NULL,
    proxy_ca       BLOB NOT NULL,
    proxy_ca_key   BLOB NOT NULL,
    etcd_ca        BLOB NOT NULL,
    etcd_ca_key    BLOB NOT NULL
);
