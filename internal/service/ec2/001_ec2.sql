-- +goose Up
CREATE TABLE ec2_provisioned_scopes (
    scope TEXT PRIMARY KEY
);

CREATE TABLE ec2_tags (
    resource_id TEXT NOT NULL,
    name        TEXT NOT NULL,
    value       TEXT NOT NULL,
    scope       TEXT NOT NULL,
    PRIMARY KEY (resource_id, name)
);
CREATE INDEX ec2_tags_by_scope ON ec2_tags (scope);

CREATE TABLE ec2_vpcs (
    id             TEXT PRIMARY KEY,
    scope          TEXT NOT NULL,
    cidr           TEXT NOT NULL,
    is_default     BOOLEAN NOT NULL,
    dns_support    BOOLEAN NOT NULL,
    dns_hostnames  BOOLEAN NOT NULL,
    usage_metrics  BOOLEAN NOT NULL
);
CREATE INDEX ec2_vpcs_by_scope ON ec2_vpcs (scope);

CREATE TABLE ec2_subnets (
    id             TEXT PRIMARY KEY,
    scope          TEXT NOT NULL,
    vpc_id         TEXT NOT NULL REFERENCES ec2_vpcs (id),
    zone           TEXT NOT NULL,
    zone_id        TEXT NOT NULL,
    cidr           TEXT NOT NULL,
    is_default     BOOLEAN NOT NULL,
    map_public_ip  BOOLEAN NOT NULL,
    last_allocated TEXT NOT NULL
);
CREATE INDEX ec2_subnets_by_scope ON ec2_subnets (scope);
CREATE INDEX ec2_subnets_by_vpc ON ec2_subnets (vpc_id);

CREATE TABLE ec2_security_groups (
    id          TEXT PRIMARY KEY,
    scope       TEXT NOT NULL,
    vpc_id      TEXT NOT NULL REFERENCES ec2_vpcs (id),
    name        TEXT NOT NULL,
    description TEXT NOT NULL,
    UNIQUE (vpc_id, name)
);
CREATE INDEX ec2_security_groups_by_scope ON ec2_security_groups (scope);

CREATE TABLE ec2_rules (
    id            TEXT PRIMARY KEY,
    scope         TEXT NOT NULL,
    group_id      TEXT NOT NULL REFERENCES ec2_security_groups (id),
    egress        BOOLEAN NOT NULL,
    protocol      TEXT NOT NULL,
    from_port     BIGINT NOT NULL,
    to_port       BIGINT NOT NULL,
    cidr          TEXT NOT NULL,
    peer_group_id TEXT NOT NULL,
    description   TEXT NOT NULL
);
CREATE INDEX ec2_rules_by_scope ON ec2_rules (scope);
CREATE INDEX ec2_rules_by_group ON ec2_rules (group_id);

CREATE TABLE ec2_internet_gateways (
    id     TEXT PRIMARY KEY,
    scope  TEXT NOT NULL,
    vpc_id TEXT NOT NULL
);

CREATE TABLE ec2_route_tables (
    id     TEXT PRIMARY KEY,
    scope  TEXT NOT NULL,
    vpc_id TEXT NOT NULL REFERENCES ec2_vpcs (id)
);
CREATE INDEX ec2_route_tables_by_scope ON ec2_route_tables (scope);

CREATE TABLE ec2_routes (
    route_table_id TEXT NOT NULL REFERENCES ec2_route_tables (id) ON DELETE CASCADE,
    destination    TEXT NOT NULL,
    gateway_id     TEXT NOT NULL,
    id             TEXT NOT NULL,
    PRIMARY KEY (route_table_id, destination)
);

CREATE TABLE ec2_route_table_associations (
    id             TEXT PRIMARY KEY,
    scope          TEXT NOT NULL,
    route_table_id TEXT NOT NULL REFERENCES ec2_route_tables (id) ON DELETE CASCADE,
    subnet_id      TEXT NOT NULL
);
CREATE INDEX ec2_associations_by_table ON ec2_route_table_associations (route_table_id);

CREATE TABLE ec2_interfaces (
    id                  TEXT PRIMARY KEY,
    scope               TEXT NOT NULL,
    vpc_id              TEXT NOT NULL,
    subnet_id           TEXT NOT NULL REFERENCES ec2_subnets (id),
    zone                TEXT NOT NULL,
    description         TEXT NOT NULL,
    address             TEXT NOT NULL,
    secondary_addresses TEXT NOT NULL,
    group_ids           TEXT NOT NULL,
    instance_id         TEXT NOT NULL,
    type                TEXT NOT NULL,
    public_address      TEXT NOT NULL,
    elastic             BOOLEAN NOT NULL,
    displaced           BOOLEAN NOT NULL,
    needs_no_route      BOOLEAN NOT NULL,
    created             BIGINT NOT NULL
);
CREATE INDEX ec2_interfaces_by_scope ON ec2_interfaces (scope);
CREATE INDEX ec2_interfaces_by_vpc ON ec2_interfaces (vpc_id);
CREATE INDEX ec2_interfaces_by_subnet ON ec2_interfaces (subnet_id);

CREATE TABLE ec2_acls (
    id         TEXT PRIMARY KEY,
    scope      TEXT NOT NULL,
    vpc_id     TEXT NOT NULL REFERENCES ec2_vpcs (id),
    is_default BOOLEAN NOT NULL
);

CREATE TABLE ec2_acl_entries (
    acl_id    TEXT NOT NULL REFERENCES ec2_acls (id) ON DELETE CASCADE,
    egress    BOOLEAN NOT NULL,
    number    BIGINT NOT NULL,
    allow     BOOLEAN NOT NULL,
    cidr      TEXT NOT NULL,
    protocol  TEXT NOT NULL,
    from_port BIGINT NOT NULL,
    to_port   BIGINT NOT NULL,
    PRIMARY KEY (acl_id, egress, number)
);

CREATE TABLE ec2_acl_associations (
    id        TEXT PRIMARY KEY,
    scope     TEXT NOT NULL,
    acl_id    TEXT NOT NULL REFERENCES ec2_acls (id),
    subnet_id TEXT NOT NULL UNIQUE REFERENCES ec2_subnets (id) ON DELETE CASCADE
);

CREATE VIEW ec2_linked_subnets AS
SELECT s.vpc_id AS network, s.id, s.cidr, a.acl_id, (
    SELECT r.route_table_id FROM ec2_route_table_associations r JOIN ec2_route_tables t ON t.id = r.route_table_id
    WHERE t.vpc_id = s.vpc_id AND r.subnet_id IN (s.id, '') ORDER BY r.subnet_id DESC LIMIT 1
) AS route_table_id
FROM ec2_subnets s JOIN ec2_acl_associations a ON a.subnet_id = s.id;

CREATE TABLE ec2_elastic_ips (
    id      TEXT PRIMARY KEY,
    scope   TEXT NOT NULL,
    address TEXT NOT NULL UNIQUE
);

CREATE TABLE ec2_volumes (
    id         TEXT PRIMARY KEY,
    scope      TEXT NOT NULL,
    zone       TEXT NOT NULL,
    created    BIGINT NOT NULL,
    attached   BIGINT NOT NULL,
    encrypted  BOOLEAN NOT NULL,
    kms_key_id TEXT NOT NULL,
    type       TEXT NOT NULL,
    size       BIGINT NOT NULL,
    iops       BIGINT NOT NULL,
    throughput BIGINT NOT NULL
);
CREATE INDEX ec2_volumes_by_scope ON ec2_volumes (scope);

CREATE TABLE ec2_volume_modifications (
    volume_id  TEXT PRIMARY KEY REFERENCES ec2_volumes (id) ON DELETE CASCADE,
    started    BIGINT NOT NULL,
    type       TEXT NOT NULL,
    size       BIGINT NOT NULL,
    iops       BIGINT NOT NULL,
    throughput BIGINT NOT NULL
);

CREATE TABLE ec2_nat_gateways (
    id              TEXT PRIMARY KEY,
    scope           TEXT NOT NULL,
    vpc_id          TEXT NOT NULL,
    subnet_id       TEXT NOT NULL,
    state           TEXT NOT NULL,
    failure_code    TEXT NOT NULL,
    failure_message TEXT NOT NULL,
    allocation_id   TEXT NOT NULL,
    interface_id    TEXT NOT NULL,
    address         TEXT NOT NULL,
    public_address  TEXT NOT NULL,
    created         BIGINT NOT NULL,
    ended           BIGINT NOT NULL
);

CREATE TABLE ec2_endpoints (
    id            TEXT PRIMARY KEY,
    scope         TEXT NOT NULL,
    vpc_id        TEXT NOT NULL REFERENCES ec2_vpcs (id),
    service       TEXT NOT NULL,
    type          TEXT NOT NULL,
    private_dns   BOOLEAN NOT NULL,
    policy        TEXT NOT NULL,
    group_ids     TEXT NOT NULL,
    interface_ids TEXT NOT NULL,
    created       BIGINT NOT NULL
);

CREATE TABLE ec2_endpoint_routes (
    route_table_id TEXT PRIMARY KEY REFERENCES ec2_route_tables (id) ON DELETE CASCADE,
    endpoint_id    TEXT NOT NULL REFERENCES ec2_endpoints (id) ON DELETE CASCADE
);

CREATE TABLE ec2_templates (
    id              TEXT PRIMARY KEY,
    scope           TEXT NOT NULL,
    name            TEXT NOT NULL,
    latest_version  BIGINT NOT NULL,
    default_version BIGINT NOT NULL,
    issued_versions BIGINT NOT NULL,
    created         BIGINT NOT NULL,
    created_by      TEXT NOT NULL,
    UNIQUE (scope, name)
);

CREATE TABLE ec2_template_versions (
    template_id      TEXT NOT NULL REFERENCES ec2_templates (id) ON DELETE CASCADE,
    version          BIGINT NOT NULL,
    description      TEXT NOT NULL,
    created          BIGINT NOT NULL,
    created_by       TEXT NOT NULL,
    image_id         TEXT NOT NULL,
    instance_type    TEXT NOT NULL,
    instance_profile TEXT NOT NULL,
    user_data        TEXT NOT NULL,
    group_ids        TEXT NOT NULL,

    disable_termination    BOOLEAN,
    metadata_endpoint      TEXT NOT NULL,
    metadata_tokens        TEXT NOT NULL,
    metadata_hop_limit     BIGINT NOT NULL,
    metadata_ipv6          TEXT NOT NULL,
    metadata_tags          TEXT NOT NULL,
    market_type            TEXT NOT NULL,
    spot_price             TEXT NOT NULL,
    spot_request_type      TEXT NOT NULL,
    spot_interruption      TEXT NOT NULL,
    hostname_type          TEXT NOT NULL,
    name_a_record          BOOLEAN,
    name_aaaa_record       BOOLEAN,
    placement_zone         TEXT NOT NULL,
    tenancy                TEXT NOT NULL,
    ebs_optimized          BOOLEAN,
    disable_stop           BOOLEAN,
    shutdown_behavior      TEXT NOT NULL,
    monitoring             BOOLEAN,
    cpu_credits            TEXT NOT NULL,
    enclave                BOOLEAN,
    hibernation            BOOLEAN,
    auto_recovery          TEXT NOT NULL,
    reservation_preference TEXT NOT NULL,
    PRIMARY KEY (template_id, version)
);

CREATE TABLE ec2_template_devices (
    template_id           TEXT NOT NULL,
    version               BIGINT NOT NULL,
    position              BIGINT NOT NULL,
    device_name           TEXT NOT NULL,
    virtual_name          TEXT NOT NULL,
    no_device             TEXT,
    volume_size           BIGINT NOT NULL,
    volume_type           TEXT NOT NULL,
    iops                  BIGINT NOT NULL,
    throughput            BIGINT NOT NULL,
    encrypted             BOOLEAN,
    kms_key_id            TEXT NOT NULL,
    delete_on_termination BOOLEAN,
    PRIMARY KEY (template_id, version, position),
    FOREIGN KEY (template_id, version) REFERENCES ec2_template_versions (template_id, version) ON DELETE CASCADE
);

CREATE TABLE ec2_template_interfaces (
    template_id           TEXT NOT NULL,
    version               BIGINT NOT NULL,
    position              BIGINT NOT NULL,
    device_index          BIGINT,
    card_index            BIGINT,
    interface_type        TEXT NOT NULL,
    description           TEXT NOT NULL,
    subnet_id             TEXT NOT NULL,
    group_ids             TEXT NOT NULL,
    public_address        BOOLEAN,
    delete_on_termination BOOLEAN,
    PRIMARY KEY (template_id, version, position),
    FOREIGN KEY (template_id, version) REFERENCES ec2_template_versions (template_id, version) ON DELETE CASCADE
);

CREATE TABLE ec2_template_tags (
    template_id   TEXT NOT NULL,
    version       BIGINT NOT NULL,
    position      BIGINT NOT NULL,
    resource_type TEXT NOT NULL,
    tag_keys      TEXT NOT NULL,
    tag_values    TEXT NOT NULL,
    PRIMARY KEY (template_id, version, position),
    FOREIGN KEY (template_id, version) REFERENCES ec2_template_versions (template_id, version) ON DELETE CASCADE
);

CREATE TABLE ec2_custom_images (
    id        TEXT PRIMARY KEY,
    name      TEXT NOT NULL UNIQUE,
    minor     TEXT NOT NULL,
    arch      TEXT NOT NULL,
    preloaded TEXT NOT NULL,
    created   BIGINT NOT NULL
);

CREATE TABLE ec2_instances (
    id               TEXT PRIMARY KEY,
    scope            TEXT NOT NULL,
    state            TEXT NOT NULL,
    state_reason     TEXT NOT NULL,
    instance_type    TEXT NOT NULL,
    image_id         TEXT NOT NULL,
    minor            TEXT NOT NULL,
    vpc_id           TEXT NOT NULL,
    subnet_id        TEXT NOT NULL,
    zone             TEXT NOT NULL,
    interface_id     TEXT NOT NULL,
    private_dns_name TEXT NOT NULL,
    address          TEXT NOT NULL,
    pod_addresses    TEXT NOT NULL,
    profile_id       TEXT NOT NULL,
    profile_arn      TEXT NOT NULL,
    user_data        TEXT NOT NULL,
    template_id      TEXT NOT NULL,
    template_version BIGINT NOT NULL,
    spot             BOOLEAN NOT NULL,
    reservation_id   TEXT NOT NULL,
    launch_index     BIGINT NOT NULL,
    launched         BIGINT NOT NULL,
    ended            BIGINT NOT NULL,

    disable_termination    BOOLEAN,
    metadata_endpoint      TEXT NOT NULL,
    metadata_tokens        TEXT NOT NULL,
    metadata_hop_limit     BIGINT NOT NULL,
    metadata_ipv6          TEXT NOT NULL,
    metadata_tags          TEXT NOT NULL,
    market_type            TEXT NOT NULL,
    spot_price             TEXT NOT NULL,
    spot_request_type      TEXT NOT NULL,
    spot_interruption      TEXT NOT NULL,
    hostname_type          TEXT NOT NULL,
    name_a_record          BOOLEAN,
    name_aaaa_record       BOOLEAN,
    placement_zone         TEXT NOT NULL,
    tenancy                TEXT NOT NULL,
    ebs_optimized          BOOLEAN,
    disable_stop           BOOLEAN,
    shutdown_behavior      TEXT NOT NULL,
    monitoring             BOOLEAN,
    cpu_credits            TEXT NOT NULL,
    enclave                BOOLEAN,
    hibernation            BOOLEAN,
    auto_recovery          TEXT NOT NULL,
    reservation_preference TEXT NOT NULL
);
CREATE INDEX ec2_instances_by_scope ON ec2_instances (scope);
