-- +goose Up
CREATE TABLE sqs_queues (
    id              TEXT PRIMARY KEY,
    scope           TEXT NOT NULL,
    name            TEXT NOT NULL,
    created         BIGINT NOT NULL,
    modified        BIGINT NOT NULL,
    purged          BIGINT NOT NULL,
    delay           BIGINT NOT NULL,
    max_size        BIGINT NOT NULL,
    retention       BIGINT NOT NULL,
    wait            BIGINT NOT NULL,
    visibility      BIGINT NOT NULL,
    managed_sse     BOOLEAN NOT NULL,
    policy          TEXT NOT NULL,
    policy_bindings TEXT NOT NULL,
    dead_letter_arn TEXT NOT NULL,
    max_receives    BIGINT NOT NULL,
    redrive_allow   TEXT NOT NULL,
    tags            TEXT NOT NULL,
    UNIQUE (scope, name)
);

CREATE TABLE sqs_usage (
    queue_id TEXT PRIMARY KEY REFERENCES sqs_queues (id) ON DELETE CASCADE,
    messages BIGINT NOT NULL,
    bytes    BIGINT NOT NULL
);

CREATE TABLE sqs_messages (
    id             TEXT PRIMARY KEY,
    queue_id       TEXT NOT NULL REFERENCES sqs_queues (id) ON DELETE CASCADE,
    sent           BIGINT NOT NULL,
    visible        BIGINT NOT NULL,
    receives       BIGINT NOT NULL,
    first_received BIGINT NOT NULL,
    last_received  BIGINT NOT NULL,
    size           BIGINT NOT NULL,
    sender         TEXT NOT NULL,
    source_arn     TEXT NOT NULL,
    attributes     TEXT NOT NULL,
    body           TEXT NOT NULL
);
CREATE INDEX sqs_messages_by_visibility ON sqs_messages (queue_id, visible, id);
CREATE INDEX sqs_messages_by_age ON sqs_messages (queue_id, sent);

CREATE TABLE sqs_deleted_names (
    arn     TEXT PRIMARY KEY,
    free_at BIGINT NOT NULL
);
