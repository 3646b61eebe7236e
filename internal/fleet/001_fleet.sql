-- +goose Up
CREATE TABLE machines (
    id            TEXT PRIMARY KEY,
    kind          TEXT NOT NULL,
    owner         TEXT NOT NULL,
    network       TEXT NOT NULL,
    address       TEXT NOT NULL,
    pod_addresses TEXT NOT NULL,
    desired       TEXT NOT NULL,
    generation    BIGINT NOT NULL,
    hostname      TEXT NOT NULL,
    components    TEXT NOT NULL
);
CREATE INDEX machines_by_owner ON machines (owner);
CREATE INDEX machines_by_network ON machines (network);

CREATE TABLE machine_files (
    machine_id TEXT NOT NULL REFERENCES machines (id) ON DELETE CASCADE,
    position   BIGINT NOT NULL,
    path       TEXT NOT NULL,
    mode       BIGINT NOT NULL,
    content    BLOB NOT NULL,
    PRIMARY KEY (machine_id, position)
);

CREATE TABLE machine_programs (
    machine_id    TEXT NOT NULL REFERENCES machines (id) ON DELETE CASCADE,
    position      BIGINT NOT NULL,
    name          TEXT NOT NULL,
    args          TEXT NOT NULL,
    env           TEXT NOT NULL,
    wait_for_path TEXT NOT NULL,
    wait_for_url  TEXT NOT NULL,
    watches       TEXT NOT NULL,
    PRIMARY KEY (machine_id, position)
);

CREATE TABLE machine_statuses (
    machine_id TEXT PRIMARY KEY REFERENCES machines (id) ON DELETE CASCADE,
    generation BIGINT NOT NULL,
    phase      TEXT NOT NULL,
    problem    TEXT NOT NULL
);

CREATE TABLE machine_credentials (
    machine_id TEXT PRIMARY KEY REFERENCES machines (id) ON DELETE CASCADE,
    digest     TEXT NOT NULL UNIQUE
);

CREATE TABLE forwards (
    id      TEXT PRIMARY KEY,
    network TEXT NOT NULL,
    targets TEXT NOT NULL,
    port    BIGINT NOT NULL,
    problem TEXT NOT NULL
);
