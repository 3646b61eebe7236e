-- +goose Up
CREATE TABLE autoscaling_groups (
    id                   TEXT PRIMARY KEY,
    scope                TEXT NOT NULL,
    name                 TEXT NOT NULL,
    owner                TEXT NOT NULL,
    linked_role_arn      TEXT NOT NULL,
    created              BIGINT NOT NULL,
    deleting             BOOLEAN NOT NULL,
    min_size             BIGINT NOT NULL,
    max_size             BIGINT NOT NULL,
    desired              BIGINT NOT NULL,
    increases            BIGINT NOT NULL,
    template_id          TEXT NOT NULL,
    template_name        TEXT NOT NULL,
    template_version     TEXT NOT NULL,
    mixed                BOOLEAN NOT NULL,
    instance_types       TEXT NOT NULL,
    on_demand_base       BIGINT,
    on_demand_percent    BIGINT,
    on_demand_strategy   TEXT NOT NULL,
    spot_strategy        TEXT NOT NULL,
    spot_pools           BIGINT,
    spot_price           TEXT NOT NULL,
    subnet_ids           TEXT NOT NULL,
    zones                TEXT NOT NULL,
    tags                 TEXT NOT NULL,
    local_tags           TEXT NOT NULL,
    termination_policies TEXT NOT NULL,
    protect_new          BOOLEAN NOT NULL,
    suspended            TEXT NOT NULL,
    capacity_type        TEXT NOT NULL,
    cooldown             BIGINT NOT NULL,
    grace_period         BIGINT NOT NULL,
    warmup               BIGINT,
    capacity_rebalance   BOOLEAN,
    failures             BIGINT NOT NULL,
    failure_code         TEXT NOT NULL,
    failure_message      TEXT NOT NULL,
    retry_at             BIGINT NOT NULL,
    UNIQUE (scope, name)
);

CREATE TABLE autoscaling_members (
    instance_id      TEXT PRIMARY KEY,
    group_id         TEXT NOT NULL REFERENCES autoscaling_groups (id),
    lifecycle_state  TEXT NOT NULL,
    healthy          BOOLEAN NOT NULL,
    held             BOOLEAN NOT NULL,
    protected        BOOLEAN NOT NULL,
    spot             BOOLEAN NOT NULL,
    instance_type    TEXT NOT NULL,
    subnet_id        TEXT NOT NULL,
    zone             TEXT NOT NULL,
    template_version BIGINT NOT NULL,
    launched         BIGINT NOT NULL,
    served           BIGINT NOT NULL,
    stale            BOOLEAN NOT NULL,
    activity_id      TEXT NOT NULL
);
CREATE INDEX autoscaling_members_by_group ON autoscaling_members (group_id);

CREATE TABLE autoscaling_hooks (
    group_id       TEXT NOT NULL REFERENCES autoscaling_groups (id) ON DELETE CASCADE,
    name           TEXT NOT NULL,
    transition     TEXT NOT NULL,
    heartbeat      BIGINT NOT NULL,
    default_result TEXT NOT NULL,
    metadata       TEXT NOT NULL,
    PRIMARY KEY (group_id, name)
);

CREATE TABLE autoscaling_actions (
    instance_id TEXT NOT NULL REFERENCES autoscaling_members (instance_id) ON DELETE CASCADE,
    hook_name   TEXT NOT NULL,
    group_id    TEXT NOT NULL,
    started     BIGINT NOT NULL,
    deadline    BIGINT NOT NULL,
    PRIMARY KEY (instance_id, hook_name),
    FOREIGN KEY (group_id, hook_name) REFERENCES autoscaling_hooks (group_id, name) ON DELETE CASCADE
);

CREATE TABLE autoscaling_refreshes (
    id            TEXT PRIMARY KEY,
    group_id      TEXT NOT NULL REFERENCES autoscaling_groups (id) ON DELETE CASCADE,
    status        TEXT NOT NULL,
    reason        TEXT NOT NULL,
    min_healthy   BIGINT NOT NULL,
    max_healthy   BIGINT NOT NULL,
    warmup        BIGINT NOT NULL,
    skip_matching BOOLEAN NOT NULL,
    protected     TEXT NOT NULL,
    standby       TEXT NOT NULL,
    total         BIGINT NOT NULL,
    remaining     BIGINT NOT NULL,
    started       BIGINT NOT NULL,
    advanced      BIGINT NOT NULL,
    ended         BIGINT NOT NULL
);
CREATE INDEX autoscaling_refreshes_by_group ON autoscaling_refreshes (group_id);

CREATE TABLE autoscaling_activities (
    id             TEXT PRIMARY KEY,
    scope          TEXT NOT NULL,
    group_id       TEXT NOT NULL,
    group_name     TEXT NOT NULL,
    description    TEXT NOT NULL,
    cause          TEXT NOT NULL,
    subnet_id      TEXT NOT NULL,
    zone           TEXT NOT NULL,
    status         TEXT NOT NULL,
    status_message TEXT NOT NULL,
    started        BIGINT NOT NULL,
    ended          BIGINT NOT NULL
);
CREATE INDEX autoscaling_activities_by_time ON autoscaling_activities (scope, started);
