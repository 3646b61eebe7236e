-- +goose Up
CREATE TABLE ecr_repositories (
    id                  TEXT PRIMARY KEY,
    scope               TEXT NOT NULL,
    name                TEXT NOT NULL,
    created             BIGINT NOT NULL,
    mutability          TEXT NOT NULL,
    exclusions          TEXT NOT NULL,
    scan_on_push        BOOLEAN NOT NULL,
    tags                TEXT NOT NULL,
    policy              TEXT NOT NULL,
    policy_bindings     TEXT NOT NULL,
    lifecycle           TEXT NOT NULL,
    lifecycle_evaluated BIGINT NOT NULL,
    UNIQUE (scope, name)
);

CREATE TABLE ecr_images (
    repository_id TEXT NOT NULL REFERENCES ecr_repositories (id) ON DELETE CASCADE,
    digest        TEXT NOT NULL,
    media_type    TEXT NOT NULL,
    artifact_type TEXT NOT NULL,
    subject       TEXT NOT NULL,
    size          BIGINT NOT NULL,
    pushed        BIGINT NOT NULL,
    manifest      BLOB NOT NULL,
    PRIMARY KEY (repository_id, digest)
);

CREATE TABLE ecr_image_tags (
    repository_id TEXT NOT NULL,
    tag           TEXT NOT NULL,
    digest        TEXT NOT NULL,
    PRIMARY KEY (repository_id, tag),
    FOREIGN KEY (repository_id, digest) REFERENCES ecr_images (repository_id, digest) ON DELETE CASCADE
);
CREATE INDEX ecr_image_tags_by_digest ON ecr_image_tags (repository_id, digest);

CREATE TABLE ecr_image_parts (
    repository_id TEXT NOT NULL,
    digest        TEXT NOT NULL,
    part          TEXT NOT NULL,
    is_image      BOOLEAN NOT NULL,
    PRIMARY KEY (repository_id, digest, part, is_image),
    FOREIGN KEY (repository_id, digest) REFERENCES ecr_images (repository_id, digest) ON DELETE CASCADE
);
CREATE INDEX ecr_image_parts_by_part ON ecr_image_parts (repository_id, part);

CREATE TABLE ecr_layers (
    repository_id TEXT NOT NULL REFERENCES ecr_repositories (id) ON DELETE CASCADE,
    digest        TEXT NOT NULL,
    size          BIGINT NOT NULL,
    kept_until    BIGINT NOT NULL,
    PRIMARY KEY (repository_id, digest)
);
