-- +goose Up
ALTER TABLE ec2_instances ADD COLUMN reclaim_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE ec2_instances ADD COLUMN impaired_since BIGINT NOT NULL DEFAULT 0;

CREATE TABLE ec2_fleets (
    id                 TEXT PRIMARY KEY,
    scope              TEXT NOT NULL,
    created            BIGINT NOT NULL,
    deleted            BOOLEAN NOT NULL,
    total_target       BIGINT NOT NULL,
    on_demand_target   BIGINT NOT NULL,
    spot_target        BIGINT NOT NULL,
    default_lifecycle  TEXT NOT NULL,
    on_demand_strategy TEXT NOT NULL,
    spot_strategy      TEXT NOT NULL,
    configs            TEXT NOT NULL,
    launched           TEXT NOT NULL,
    failures           TEXT NOT NULL
);
CREATE INDEX ec2_fleets_by_scope ON ec2_fleets (scope);
