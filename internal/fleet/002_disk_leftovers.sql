-- +goose Up
CREATE TABLE disk_leftovers (
    id   TEXT NOT NULL,
    host TEXT NOT NULL,
    PRIMARY KEY (id, host)
);
