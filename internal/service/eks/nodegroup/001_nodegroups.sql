-- +goose Up
CREATE TABLE eks_nodegroups (
    id                         TEXT PRIMARY KEY,
    cluster_id                 TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    name                       TEXT NOT NULL,
    arn                        TEXT NOT NULL,
    account                    TEXT NOT NULL,
    status                     TEXT NOT NULL,
    generation                 BIGINT NOT NULL,
    created_at                 BIGINT NOT NULL,
    modified_at                BIGINT NOT NULL,
    version                    TEXT NOT NULL,
    release_version            TEXT NOT NULL,
    ami_type                   TEXT NOT NULL,
    image_id                   TEXT NOT NULL,
    capacity_type              TEXT NOT NULL,
    instance_types             TEXT NOT NULL,
    subnet_ids                 TEXT NOT NULL,
    role_arn                   TEXT NOT NULL,
    disk_size                  BIGINT NOT NULL,
    min_size                   BIGINT NOT NULL,
    max_size                   BIGINT NOT NULL,
    desired_size               BIGINT NOT NULL,
    labels                     TEXT NOT NULL,
    taints                     TEXT NOT NULL,
    removed_labels             TEXT NOT NULL,
    removed_taints             TEXT NOT NULL,
    revision                   BIGINT NOT NULL,
    max_unavailable            BIGINT,
    max_unavailable_percentage BIGINT,
    update_strategy            TEXT NOT NULL,
    node_repair                BOOLEAN,
    template_id                TEXT NOT NULL,
    scaling_group_id           TEXT NOT NULL,
    drain_deadline             BIGINT NOT NULL,
    UNIQUE (cluster_id, name)
);

CREATE TABLE eks_nodegroup_workers (
    instance_id  TEXT PRIMARY KEY,
    nodegroup_id TEXT NOT NULL REFERENCES eks_nodegroups (id) ON DELETE CASCADE,
    deadline     BIGINT NOT NULL,
    revision     BIGINT NOT NULL
);
CREATE INDEX eks_nodegroup_workers_by_group ON eks_nodegroup_workers (nodegroup_id);

CREATE TABLE eks_nodegroup_issues (
    nodegroup_id TEXT NOT NULL REFERENCES eks_nodegroups (id) ON DELETE CASCADE,
    position     BIGINT NOT NULL,
    code         TEXT NOT NULL,
    message      TEXT NOT NULL,
    resource_ids TEXT NOT NULL,
    PRIMARY KEY (nodegroup_id, position)
);
