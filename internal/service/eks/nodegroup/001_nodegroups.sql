-- +goose Up
CREATE TABLE eks_nodegroups (
    id                          TEXT PRIMARY KEY,
    cluster_id                  TEXT NOT NULL REFERENCES eks_clusters (id) ON DELETE CASCADE,
    name                        TEXT NOT NULL,
    arn                         TEXT NOT NULL,
    account                     TEXT NOT NULL,
    status                      TEXT NOT NULL,
    generation                  BIGINT NOT NULL,
    created_at                  BIGINT NOT NULL,
    modified_at                 BIGINT NOT NULL,
    version                     TEXT NOT NULL,
    release_version             TEXT NOT NULL,
    ami_type                    TEXT NOT NULL,
    image_id                    TEXT NOT NULL,
    source_id                   TEXT NOT NULL,
    source_name                 TEXT NOT NULL,
    source_version              BIGINT NOT NULL,
    capacity_type               TEXT NOT NULL,
    instance_types              TEXT NOT NULL,
    subnet_ids                  TEXT NOT NULL,
    role_arn                    TEXT NOT NULL,
    disk_size                   BIGINT NOT NULL,
    min_size                    BIGINT NOT NULL,
    max_size                    BIGINT NOT NULL,
    desired_size                BIGINT NOT NULL,
    labels                      TEXT NOT NULL,
    taints                      TEXT NOT NULL,
    removed_labels              TEXT NOT NULL,
    removed_taints              TEXT NOT NULL,
    revision                    BIGINT NOT NULL,
    max_unavailable             BIGINT,
    max_unavailable_percentage  BIGINT,
    update_strategy             TEXT NOT NULL,
    node_repair                 BOOLEAN,
    repair_unhealthy_count      BIGINT,
    repair_unhealthy_percentage BIGINT,
    repair_parallel_count       BIGINT,
    repair_parallel_percentage  BIGINT,
    template_id                 TEXT NOT NULL,
    scaling_group_id            TEXT NOT NULL,
    drain_deadline              BIGINT NOT NULL,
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

CREATE TABLE eks_nodegroup_releases (
    nodegroup_id     TEXT NOT NULL REFERENCES eks_nodegroups (id) ON DELETE CASCADE,
    template_version BIGINT NOT NULL,
    version          TEXT NOT NULL,
    release_version  TEXT NOT NULL,
    image_id         TEXT NOT NULL,
    source_version   BIGINT NOT NULL,
    PRIMARY KEY (nodegroup_id, template_version)
);

CREATE TABLE eks_nodegroup_rollouts (
    nodegroup_id              TEXT PRIMARY KEY REFERENCES eks_nodegroups (id) ON DELETE CASCADE,
    version                   TEXT NOT NULL,
    release_version           TEXT NOT NULL,
    image_id                  TEXT NOT NULL,
    source_version            BIGINT NOT NULL,
    instance_types            TEXT NOT NULL,
    previous_template_version BIGINT NOT NULL,
    phase                     TEXT NOT NULL,
    forced                    BOOLEAN NOT NULL,
    budget                    BIGINT NOT NULL,
    surge                     BIGINT NOT NULL,
    base_desired              BIGINT NOT NULL,
    base_max                  BIGINT NOT NULL,
    desired                   BIGINT NOT NULL,
    increases                 BIGINT NOT NULL,
    giving_back               BOOLEAN NOT NULL
);

CREATE TABLE eks_nodegroup_slots (
    instance_id  TEXT PRIMARY KEY,
    nodegroup_id TEXT NOT NULL REFERENCES eks_nodegroup_rollouts (nodegroup_id) ON DELETE CASCADE,
    deadline     BIGINT NOT NULL,
    empty_since  BIGINT NOT NULL
);
CREATE INDEX eks_nodegroup_slots_by_group ON eks_nodegroup_slots (nodegroup_id);
