-- +goose Up
CREATE TABLE things (
    name  TEXT PRIMARY KEY,
    uid   TEXT NOT NULL,
    kind  TEXT NOT NULL,
    value TEXT NOT NULL,
    tags  TEXT NOT NULL
);
CREATE TABLE thing_orders (
    name    TEXT NOT NULL,
    command TEXT NOT NULL,
    PRIMARY KEY (name, command)
);
