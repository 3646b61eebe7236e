-- +goose Up
CREATE TABLE eks_nodegroup_timelines (
    nodegroup_id TEXT NOT NULL REFERENCES eks_nodegroups (id) ON DELETE CASCADE,
    number       BIGINT NOT NULL,
    update_id    TEXT NOT NULL,
    from_release TEXT NOT NULL,
    to_release   TEXT NOT NULL,
    minimal      BOOLEAN NOT NULL,
    lanes        TEXT NOT NULL,
    waits        TEXT NOT NULL,
    ended_at     BIGINT NOT NULL,
    PRIMARY KEY (nodegroup_id, number)
);
