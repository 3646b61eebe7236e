-- +goose Up
-- A blob is whole once it has a size. Until then the row only keeps its chunks from being swept.
CREATE TABLE blobs (
    shelf   TEXT NOT NULL,
    digest  TEXT NOT NULL,
    size    BIGINT,
    touched BIGINT NOT NULL,
    PRIMARY KEY (shelf, digest)
);

CREATE TABLE blob_chunks (
    shelf    TEXT NOT NULL,
    digest   TEXT NOT NULL,
    position BIGINT NOT NULL,
    content  BLOB NOT NULL,
    PRIMARY KEY (shelf, digest, position),
    FOREIGN KEY (shelf, digest) REFERENCES blobs (shelf, digest) ON DELETE CASCADE
);
