-- +goose Up
CREATE TABLE console_tickets (
    digest  TEXT PRIMARY KEY,
    kind    TEXT NOT NULL,
    expires BIGINT NOT NULL
);
