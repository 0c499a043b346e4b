-- Apart from `instances`, so that a heartbeat wakes nobody.
CREATE TABLE external_instances (
    id uuid PRIMARY KEY REFERENCES instances,
    -- The registering program's own name for it.
    external_id text,
    gate_key_hash bytea NOT NULL,
    instructions text,
    silence_limit interval NOT NULL,
    reported_at timestamptz NOT NULL DEFAULT now(),
    reports bigint NOT NULL DEFAULT 0,
    todos json NOT NULL DEFAULT '[]'
);
CREATE INDEX external_instances_by_name ON external_instances (external_id);
CREATE INDEX instances_live_external ON instances (owner_id) WHERE live AND location = 'external';
