-- +goose Up
CREATE TABLE s3_buckets (
    name     TEXT PRIMARY KEY,
    account  TEXT NOT NULL,
    region   TEXT NOT NULL,
    created  BIGINT NOT NULL,
    policy   TEXT NOT NULL,
    bindings TEXT NOT NULL,
    tags     TEXT NOT NULL
);
CREATE INDEX s3_buckets_by_account ON s3_buckets (account, name);

CREATE TABLE s3_objects (
    bucket        TEXT NOT NULL REFERENCES s3_buckets (name),
    object_key    TEXT NOT NULL,
    size          BIGINT NOT NULL,
    etag          TEXT NOT NULL,
    modified      BIGINT NOT NULL,
    algorithm     TEXT NOT NULL,
    checksum_type TEXT NOT NULL,
    checksum      TEXT NOT NULL,
    headers       TEXT NOT NULL,
    bodies        TEXT NOT NULL,
    PRIMARY KEY (bucket, object_key)
);

CREATE TABLE s3_uploads (
    id            TEXT PRIMARY KEY,
    bucket        TEXT NOT NULL REFERENCES s3_buckets (name),
    object_key    TEXT NOT NULL,
    started       BIGINT NOT NULL,
    algorithm     TEXT NOT NULL,
    checksum_type TEXT NOT NULL,
    headers       TEXT NOT NULL
);
CREATE INDEX s3_uploads_by_bucket ON s3_uploads (bucket);

CREATE TABLE s3_parts (
    upload_id TEXT NOT NULL REFERENCES s3_uploads (id),
    number    BIGINT NOT NULL,
    body_id   TEXT NOT NULL,
    size      BIGINT NOT NULL,
    md5       BLOB NOT NULL,
    checksum  BLOB NOT NULL,
    PRIMARY KEY (upload_id, number)
);

CREATE TABLE s3_chunks (
    body_id TEXT NOT NULL,
    number  BIGINT NOT NULL,
    data    BLOB NOT NULL,
    PRIMARY KEY (body_id, number)
);

-- Bodies that no object or part holds: still arriving, or replaced. Their chunks go when they are due.
CREATE TABLE s3_loose_bodies (
    id  TEXT PRIMARY KEY,
    due BIGINT NOT NULL
);
CREATE INDEX s3_loose_bodies_by_due ON s3_loose_bodies (due);
