-- +goose Up
CREATE TABLE cfn_stacks (
    id                      TEXT PRIMARY KEY,
    scope                   TEXT NOT NULL,
    name                    TEXT NOT NULL,
    status                  TEXT NOT NULL,
    reason                  TEXT NOT NULL,
    created                 BIGINT NOT NULL,
    updated                 BIGINT NOT NULL,
    deleted                 BIGINT NOT NULL,
    protected               BOOLEAN NOT NULL,
    role_arn                TEXT NOT NULL,
    deployment_id           TEXT NOT NULL,
    stable_id               TEXT NOT NULL,
    outputs                 TEXT NOT NULL,
    events                  BIGINT NOT NULL,
    operation_id            TEXT NOT NULL,
    actor                   TEXT NOT NULL,
    token                   TEXT NOT NULL,
    change_set_id           TEXT NOT NULL,
    on_failure              TEXT NOT NULL,
    timeout_minutes         BIGINT NOT NULL,
    deadline                BIGINT NOT NULL,
    retain_except_on_create BOOLEAN NOT NULL,
    skip                    TEXT NOT NULL,
    force_delete            BOOLEAN NOT NULL,
    failure                 TEXT NOT NULL
);
CREATE UNIQUE INDEX cfn_stacks_by_name ON cfn_stacks (scope, name) WHERE status <> 'DELETE_COMPLETE';
CREATE INDEX cfn_stacks_by_scope ON cfn_stacks (scope, created);

CREATE TABLE cfn_deployments (
    id           TEXT PRIMARY KEY,
    stack_id     TEXT NOT NULL REFERENCES cfn_stacks (id) ON DELETE CASCADE,
    description  TEXT NOT NULL,
    parameters   TEXT NOT NULL,
    tags         TEXT NOT NULL,
    capabilities TEXT NOT NULL,
    imports      TEXT NOT NULL
);
CREATE INDEX cfn_deployments_by_stack ON cfn_deployments (stack_id);

CREATE TABLE cfn_templates (
    deployment_id TEXT PRIMARY KEY REFERENCES cfn_deployments (id) ON DELETE CASCADE,
    body          TEXT NOT NULL
);

CREATE TABLE cfn_receipts (
    stack_id     TEXT NOT NULL REFERENCES cfn_stacks (id) ON DELETE CASCADE,
    logical_id   TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    identifier   TEXT NOT NULL,
    uid          TEXT NOT NULL,
    ref          TEXT NOT NULL,
    attributes   TEXT NOT NULL,
    standing     TEXT NOT NULL,
    fresh        BOOLEAN NOT NULL,
    spec         TEXT NOT NULL,
    from_spec    TEXT,
    stable_spec  TEXT,
    status       TEXT NOT NULL,
    reason       TEXT NOT NULL,
    updated      BIGINT NOT NULL,
    phase        TEXT NOT NULL,
    action       TEXT NOT NULL,
    progress     TEXT NOT NULL,
    roll         TEXT,
    PRIMARY KEY (stack_id, logical_id, operation_id)
);
CREATE INDEX cfn_receipts_by_ref ON cfn_receipts (ref);

CREATE TABLE cfn_events (
    stack_id     TEXT NOT NULL REFERENCES cfn_stacks (id) ON DELETE CASCADE,
    number       BIGINT NOT NULL,
    id           TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    logical_id   TEXT NOT NULL,
    physical_id  TEXT NOT NULL,
    type         TEXT NOT NULL,
    happened     BIGINT NOT NULL,
    status       TEXT NOT NULL,
    reason       TEXT NOT NULL,
    token        TEXT NOT NULL,
    PRIMARY KEY (stack_id, number)
);

CREATE TABLE cfn_exports (
    scope    TEXT NOT NULL,
    name     TEXT NOT NULL,
    stack_id TEXT NOT NULL REFERENCES cfn_stacks (id) ON DELETE CASCADE,
    value    TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);
CREATE INDEX cfn_exports_by_stack ON cfn_exports (stack_id);

CREATE TABLE cfn_imports (
    scope    TEXT NOT NULL,
    name     TEXT NOT NULL,
    stack_id TEXT NOT NULL REFERENCES cfn_stacks (id) ON DELETE CASCADE,
    PRIMARY KEY (scope, name, stack_id)
);
CREATE INDEX cfn_imports_by_stack ON cfn_imports (stack_id);

CREATE TABLE cfn_change_sets (
    id            TEXT PRIMARY KEY,
    stack_id      TEXT NOT NULL REFERENCES cfn_stacks (id) ON DELETE CASCADE,
    name          TEXT NOT NULL,
    description   TEXT NOT NULL,
    created       BIGINT NOT NULL,
    status        TEXT NOT NULL,
    reason        TEXT NOT NULL,
    execution     TEXT NOT NULL,
    deployment_id TEXT NOT NULL,
    role_arn      TEXT NOT NULL,
    on_failure    TEXT NOT NULL,
    changes       TEXT NOT NULL
);
CREATE INDEX cfn_change_sets_by_stack ON cfn_change_sets (stack_id, name);
