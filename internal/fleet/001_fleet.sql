-- +goose Up
CREATE TABLE hosts (
    name         TEXT PRIMARY KEY,
    number       BIGINT NOT NULL UNIQUE,
    public_key   TEXT NOT NULL UNIQUE,
    advertised   TEXT NOT NULL,
    listening    TEXT NOT NULL,
    milli_cpu    BIGINT NOT NULL,
    memory_mib   BIGINT NOT NULL,
    free_mib     BIGINT NOT NULL,
    state        TEXT NOT NULL,
    draining     BOOLEAN NOT NULL,
    assumed_dead BIGINT NOT NULL
);

CREATE TABLE abandoned_machines (
    id            TEXT PRIMARY KEY,
    host          TEXT NOT NULL,
    kind          TEXT NOT NULL,
    owner         TEXT NOT NULL,
    network       TEXT NOT NULL,
    address       TEXT NOT NULL,
    pod_addresses TEXT NOT NULL,
    desired       TEXT NOT NULL,
    generation    BIGINT NOT NULL
);

CREATE TABLE machines (
    id            TEXT PRIMARY KEY,
    host          TEXT NOT NULL,
    kind          TEXT NOT NULL,
    owner         TEXT NOT NULL,
    network       TEXT NOT NULL,
    address       TEXT NOT NULL,
    pod_addresses TEXT NOT NULL,
    desired       TEXT NOT NULL,
    generation    BIGINT NOT NULL,
    hostname      TEXT NOT NULL,
    components    TEXT NOT NULL
);
CREATE INDEX machines_by_owner ON machines (owner);
CREATE INDEX machines_by_network ON machines (network);

CREATE TABLE disks (
    id           TEXT PRIMARY KEY,
    host         TEXT NOT NULL,
    bytes        BIGINT NOT NULL,
    machine_id   TEXT NOT NULL,
    device       TEXT NOT NULL,
    detaching    BOOLEAN NOT NULL,
    deleting     BOOLEAN NOT NULL,
    device_bytes BIGINT NOT NULL,
    problem      TEXT NOT NULL
);
CREATE INDEX disks_by_machine ON disks (machine_id);

CREATE TABLE machine_files (
    machine_id TEXT NOT NULL REFERENCES machines (id) ON DELETE CASCADE,
    position   BIGINT NOT NULL,
    path       TEXT NOT NULL,
    mode       BIGINT NOT NULL,
    content    BLOB NOT NULL,
    PRIMARY KEY (machine_id, position)
);

CREATE TABLE machine_programs (
    machine_id    TEXT NOT NULL REFERENCES machines (id) ON DELETE CASCADE,
    position      BIGINT NOT NULL,
    name          TEXT NOT NULL,
    args          TEXT NOT NULL,
    env           TEXT NOT NULL,
    wait_for_path TEXT NOT NULL,
    wait_for_url  TEXT NOT NULL,
    watches       TEXT NOT NULL,
    PRIMARY KEY (machine_id, position)
);

CREATE TABLE machine_statuses (
    machine_id TEXT PRIMARY KEY REFERENCES machines (id) ON DELETE CASCADE,
    generation BIGINT NOT NULL,
    phase      TEXT NOT NULL,
    problem    TEXT NOT NULL
);

CREATE TABLE machine_credentials (
    machine_id TEXT PRIMARY KEY REFERENCES machines (id) ON DELETE CASCADE,
    digest     TEXT NOT NULL UNIQUE,
    issued_at  BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE forwards (
    id           TEXT PRIMARY KEY,
    network      TEXT NOT NULL,
    targets      TEXT NOT NULL,
    resting      TEXT NOT NULL DEFAULT 'null',
    down         TEXT NOT NULL DEFAULT 'null',
    port         BIGINT NOT NULL,
    problem      TEXT NOT NULL,
    public_off   BOOLEAN NOT NULL DEFAULT FALSE,
    private_off  BOOLEAN NOT NULL DEFAULT FALSE,
    public_cidrs TEXT NOT NULL DEFAULT 'null'
);

CREATE TABLE machine_orders (
    id          TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    epoch       BIGINT NOT NULL,
    machine_id  TEXT NOT NULL,
    kind        TEXT NOT NULL,
    subject     TEXT NOT NULL,
    peer        TEXT NOT NULL,
    snapshot_id TEXT NOT NULL,
    revision    BIGINT NOT NULL,
    issued_at   BIGINT NOT NULL,
    state       TEXT NOT NULL,
    problem     TEXT NOT NULL
);

CREATE TABLE snapshots (
    id       TEXT PRIMARY KEY,
    owner    TEXT NOT NULL,
    reason   TEXT NOT NULL,
    version  TEXT NOT NULL,
    taken_at BIGINT NOT NULL,
    state    TEXT NOT NULL,
    problem  TEXT NOT NULL,
    size     BIGINT NOT NULL,
    digest   TEXT NOT NULL,
    revision BIGINT NOT NULL
);
CREATE INDEX snapshots_by_owner ON snapshots (owner);

CREATE TABLE snapshot_chunks (
    snapshot_id TEXT NOT NULL REFERENCES snapshots (id) ON DELETE CASCADE,
    position    BIGINT NOT NULL,
    content     BLOB NOT NULL,
    PRIMARY KEY (snapshot_id, position)
);

CREATE TABLE networks (
    id               TEXT PRIMARY KEY,
    cidr             TEXT NOT NULL,
    internet_gateway TEXT NOT NULL
);

CREATE TABLE network_segments (
    network TEXT PRIMARY KEY REFERENCES networks (id) ON DELETE CASCADE,
    number  BIGINT NOT NULL UNIQUE
);

CREATE TABLE network_subnets (
    network        TEXT NOT NULL REFERENCES networks (id) ON DELETE CASCADE,
    id             TEXT NOT NULL,
    cidr           TEXT NOT NULL,
    acl_id         TEXT NOT NULL,
    route_table_id TEXT NOT NULL,
    PRIMARY KEY (network, id)
);

CREATE TABLE network_interfaces (
    network             TEXT NOT NULL REFERENCES networks (id) ON DELETE CASCADE,
    id                  TEXT NOT NULL,
    label               TEXT NOT NULL,
    subnet_id           TEXT NOT NULL,
    address             TEXT NOT NULL,
    secondary_addresses TEXT NOT NULL,
    group_ids           TEXT NOT NULL,
    public_address      TEXT NOT NULL,
    needs_no_route      BOOLEAN NOT NULL,
    PRIMARY KEY (network, id)
);

CREATE TABLE network_rules (
    network       TEXT NOT NULL REFERENCES networks (id) ON DELETE CASCADE,
    id            TEXT NOT NULL,
    group_id      TEXT NOT NULL,
    egress        BOOLEAN NOT NULL,
    cidr          TEXT NOT NULL,
    peer_group_id TEXT NOT NULL,
    protocol      BIGINT NOT NULL,
    from_port     BIGINT NOT NULL,
    to_port       BIGINT NOT NULL,
    PRIMARY KEY (network, id)
);

CREATE TABLE network_entries (
    network   TEXT NOT NULL REFERENCES networks (id) ON DELETE CASCADE,
    acl_id    TEXT NOT NULL,
    egress    BOOLEAN NOT NULL,
    number    BIGINT NOT NULL,
    allow     BOOLEAN NOT NULL,
    cidr      TEXT NOT NULL,
    protocol  BIGINT NOT NULL,
    from_port BIGINT NOT NULL,
    to_port   BIGINT NOT NULL,
    PRIMARY KEY (network, acl_id, number, egress)
);

CREATE TABLE network_routes (
    network       TEXT NOT NULL REFERENCES networks (id) ON DELETE CASCADE,
    table_id      TEXT NOT NULL,
    destination   TEXT NOT NULL,
    target        TEXT NOT NULL,
    nat_interface TEXT NOT NULL,
    PRIMARY KEY (network, table_id, destination)
);

CREATE TABLE network_endpoints (
    network         TEXT NOT NULL REFERENCES networks (id) ON DELETE CASCADE,
    id              TEXT NOT NULL,
    service         TEXT NOT NULL,
    interface_ids   TEXT NOT NULL,
    route_table_ids TEXT NOT NULL,
    PRIMARY KEY (network, id)
);

CREATE TABLE balancers (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    dns_name   TEXT NOT NULL UNIQUE,
    network    TEXT NOT NULL,
    created    BIGINT NOT NULL,
    public     BOOLEAN NOT NULL,
    loopback   TEXT NOT NULL,
    nodes      TEXT NOT NULL,
    listeners  TEXT NOT NULL,
    pools      TEXT NOT NULL,
    cross_zone BOOLEAN NOT NULL,
    idle       BIGINT NOT NULL
);

CREATE TABLE balancer_reports (
    balancer  TEXT NOT NULL REFERENCES balancers (id) ON DELETE CASCADE,
    host      TEXT NOT NULL,
    entrances TEXT NOT NULL,
    targets   TEXT NOT NULL,
    PRIMARY KEY (balancer, host)
);
